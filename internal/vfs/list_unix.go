//go:build linux || darwin

package vfs

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// ReadDir reads the names in batches. If the first batch is full, it starts workers, which stat
// each batch while ReadDir reads the next. After the last batch, ReadDir helps the workers finish.
func (d *disk) ReadDir(name string) ([]Entry, error) {
	const batchSize, maxQueuedBatches = 256, 1024
	dir, err := d.openDir(name)
	if err != nil {
		return nil, d.wrapError("list", name, err)
	}
	defer dir.Close()
	var (
		found   entryList
		queue   chan []Entry
		workers errgroup.Group
	)
	for err == nil {
		var names []string
		names, err = dir.Readdirnames(batchSize)
		capacity := 0
		if queue == nil && len(names) == batchSize {
			queue = make(chan []Entry, maxQueuedBatches)
			capacity = estimateEntries(dir, names)
			for range runtime.GOMAXPROCS(0) - 1 {
				workers.Go(func() error { return statQueue(dir, queue) })
			}
		}
		entries := found.add(names, capacity)
		select {
		case queue <- entries:
		default: // There are no workers, or their queue is full.
			err = cmp.Or(statAll(int(dir.Fd()), entries), err)
		}
	}
	if queue != nil {
		close(queue)
		err = cmp.Or(statQueue(dir, queue), workers.Wait(), err)
	}
	if !errors.Is(err, io.EOF) {
		return nil, d.wrapError("list", name, err)
	}
	return slices.DeleteFunc(found.all(), func(e Entry) bool { return e.Name == "" }), nil
}

// An entryList grows without moving its entries, because workers are writing to them. If its
// first array is large enough, they need not be copied at the end either.
type entryList struct{ arrays [][]Entry }

// add appends entries with these names, and returns them. If it needs a new array, that array gets
// at least the given capacity.
func (s *entryList) add(names []string, capacity int) []Entry {
	n := len(s.arrays)
	hasRoom := n > 0 && cap(s.arrays[n-1])-len(s.arrays[n-1]) >= len(names)
	if !hasRoom {
		s.arrays = append(s.arrays, make([]Entry, 0, max(capacity, len(names))))
	}
	last := &s.arrays[len(s.arrays)-1]
	for _, name := range names {
		*last = append(*last, Entry{Name: name})
	}
	return (*last)[len(*last)-len(names):]
}

func (s *entryList) all() []Entry {
	if len(s.arrays) == 1 {
		return s.arrays[0]
	}
	return slices.Concat(s.arrays...)
}

// estimateEntries estimates the number of names in a directory, from its size and a sample of
// the names. On ext4 each name takes eight bytes more than its length.
func estimateEntries(dir *os.File, sample []string) int {
	const maxEstimate, overheadBytes = 1 << 20, 8
	info, _ := statFile(dir)
	sampleBytes := 0
	for _, name := range sample {
		sampleBytes += overheadBytes + len(name)
	}
	return int(min(info.Size*int64(len(sample))/int64(sampleBytes), maxEstimate))
}

// statQueue stats batches until the queue is closed. It opens the directory again, because
// otherwise the cores would contend for one open file's reference count at every call.
func statQueue(dir *os.File, queue <-chan []Entry) error {
	var fd int
	err := retryOnEINTR(func() (err error) {
		fd, err = unix.Openat(int(dir.Fd()), ".", unix.O_RDONLY|unix.O_CLOEXEC, 0)
		return err
	})
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	for entries := range queue {
		if err := statAll(fd, entries); err != nil {
			return err
		}
	}
	return nil
}

// statAll fills in entries. It clears the name of an entry that was removed after it was listed.
func statAll(dir int, entries []Entry) (err error) {
	for i := range entries {
		e := &entries[i]
		if e.Info, err = statAt(dir, e.Name); errors.Is(err, fs.ErrNotExist) {
			e.Name = ""
		} else if err != nil {
			return err
		}
	}
	return nil
}
