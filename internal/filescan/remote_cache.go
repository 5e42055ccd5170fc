package filescan

import "sync"

// A [fileHandle] is an open remote file. The cost of a handle stands for the memory that it holds, in bytes.
const (
	maxCacheCost     = 64 << 20 // for one run
	openObjectCost   = 1 << 20
	minSmallFileCost = 4 << 10
)

// A handleCache keeps the handles of a run's remote files open between reads. It bounds both the
// memory of downloaded files and the number of open objects, by evicting the oldest handles.
type handleCache struct {
	mu        sync.Mutex
	handles   []*fileHandle // oldest first
	totalCost int64
}

func handleCost(handle *fileHandle) int64 {
	if handle.file.isSmall() {
		return max(handle.file.Size(), minSmallFileCost)
	}
	return openObjectCost
}

// add takes over one reference to handle.
func (c *handleCache) add(handle *fileHandle) {
	c.mu.Lock()
	c.handles = append(c.handles, handle)
	c.totalCost += handleCost(handle)
	c.mu.Unlock()
	c.evictDownTo(maxCacheCost)
}

func (c *handleCache) clear() { c.evictDownTo(0) }

// evictDownTo evicts handles until their total cost is at most maxCost. A handle that is being
// read stays open until that read ends.
func (c *handleCache) evictDownTo(maxCost int64) {
	var evicted []*fileHandle
	c.mu.Lock()
	for c.totalCost > maxCost {
		oldest := c.handles[0]
		c.handles[0] = nil // Let its content be garbage collected.
		c.handles = c.handles[1:]
		c.totalCost -= handleCost(oldest)
		evicted = append(evicted, oldest)
	}
	c.mu.Unlock()
	for _, handle := range evicted {
		handle.file.forgetHandle(handle)
		handle.release()
	}
}
