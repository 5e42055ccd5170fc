package disk

import (
	"context"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

// readUnchanged reads from file, and then checks that file is still as info describes it.
// A write updates the timestamps before it changes any byte, so the check cannot miss one.
func readUnchanged(file vfs.Reader, path string, info vfs.Info, p []byte, off int64) (int, error) {
	n, readErr := file.ReadAt(p, off)
	now, err := file.Stat()
	if err != nil {
		return 0, err
	}
	if now != info {
		return 0, changedError(path)
	}
	return n, readErr
}

func changedError(path string) error {
	return connector.Errorf(connector.ErrChanged, "%s has changed since it was pinned", path)
}

// unstableFor returns for how much longer a write could leave the timestamps of a file as they
// are. Timestamps advance in ticks. A tick is that of the kernel's clock, or up to two seconds
// on a file system that stores no fractions of a second.
func unstableFor(info vfs.Info) time.Duration {
	const (
		kernelTick = 20 * time.Millisecond // twice the tick of a kernel that runs at 100 Hz
		coarseTick = 2 * time.Second
	)
	tick := kernelTick
	if hasWholeSeconds := info.Changed%int64(time.Second) == 0; hasWholeSeconds {
		tick += coarseTick
	}
	age := max(time.Since(time.Unix(0, info.Changed)), 0) // The file system's clock may be ahead of this one.
	return tick - age
}

// waitUntilStable waits until any further write to the file would show in its timestamps.
func waitUntilStable(ctx context.Context, info vfs.Info) error {
	wait := unstableFor(info)
	if wait <= 0 {
		return nil
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
