package disk

import (
	"context"
	"strings"
	"sync"

	"github.com/berthdata/berth/internal/vfs"
)

// checksum returns the version that is computed from an object's content.
func (d *Disk) checksum(ctx context.Context, o *Object) (string, error) {
	if strings.HasPrefix(o.version, vfs.ChecksumPrefix) {
		return o.version, nil // The file's timestamps cannot be trusted, so the result is not cached.
	}
	if cachedSum := d.checksums.get(o.info); cachedSum != "" {
		return cachedSum, nil
	}
	version, err := vfs.Checksum(ctx, o, o.Size())
	if err != nil {
		return "", err
	}
	d.checksums.put(o.info, version)
	return version, nil
}

// A checksumCache remembers checksums by a file's whole [vfs.Info], which includes its change
// time. It is emptied when it is full.
type checksumCache struct {
	mu        sync.Mutex
	checksums map[vfs.Info]string
}

func (c *checksumCache) get(info vfs.Info) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.checksums[info]
}

func (c *checksumCache) put(info vfs.Info, version string) {
	const capacity = 250_000
	if info.Inode == 0 {
		return // Without an inode, two different files can have the same Info.
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.checksums == nil || len(c.checksums) >= capacity {
		c.checksums = map[vfs.Info]string{}
	}
	c.checksums[info] = version
}
