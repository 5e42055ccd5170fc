package duckdb

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	driver "github.com/duckdb/duckdb-go/v2"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/internal/duck"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/vfs"
)

// lockTimeout is how long to wait for another process to close the file.
const lockTimeout = 10 * time.Second

// readOnlyFallbackDelay is how long a reader waits for exclusive access before it opens the file read-only, shared
// with other readers. It waits first because this process cannot write to a file that it has open read-only.
const readOnlyFallbackDelay = time.Second

// A file is the absolute path of a database.
type file string

// writers maps the path of each file to a semaphore of size 1, which the session that writes holds.
var writers sync.Map

func (f file) connect(ctx context.Context, purpose database.Purpose) (database.Session, error) {
	s := &session{file: f}
	var err error
	if s.isPlaceholder = !f.isNeeded(purpose); s.isPlaceholder {
		s.db, err = duck.Open(1, 0)
	} else {
		s.db, s.isReadOnly, err = f.open(ctx, purpose)
	}
	if err != nil {
		return nil, err
	}
	if err := s.start(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// isNeeded reports whether a session has to open the file: either the file exists, or the session writes.
func (f file) isNeeded(purpose database.Purpose) bool {
	_, err := os.Stat(string(f))
	return !errors.Is(err, fs.ErrNotExist) || purpose == database.Writing
}

// claim locks a byte range of a lock file beside the database. The database itself stays available to other
// processes.
func (f file) claim(name string) (io.Closer, error) {
	path, err := filepath.EvalSymlinks(string(f))
	if err != nil {
		path = string(f) // The file does not exist yet.
	}
	dir := filepath.Join(filepath.Dir(path), vfs.Private)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, connector.Errorf(connector.ErrInvalid, "creating the folder for claims: %w", err)
	}
	fsys, err := vfs.Open(dir)
	if err != nil {
		return nil, err
	}
	defer fsys.Close()
	return plans.Claim(fsys, filepath.Base(path)+".claims", name)
}

// open opens the file for writing if possible. For a reader it falls back to read-only access, if the file is
// write-protected or another process has it open read-only.
func (f file) open(ctx context.Context, purpose database.Purpose) (db *duck.DB, isReadOnly bool, err error) {
	if err := os.MkdirAll(filepath.Dir(string(f)), 0o777); err != nil {
		return nil, false, connector.Errorf(connector.ErrInvalid, "creating the folder of the database: %w", err)
	}
	openFile, protected := duck.OpenFile, f.writeProtected()
	if protected != "" {
		if purpose == database.Previewing || purpose == database.Writing {
			return nil, false, connector.Errorf(connector.ErrUnsupported,
				"the database %s is read-only, because %s cannot be written; make it writable, or write to another database", f, protected)
		}
		openFile = duck.OpenFileReadOnly
	}
	for start := time.Now(); ; {
		db, err = openFile(driver.GetInstanceCache(), string(f))
		if err == nil {
			return db, protected != "", nil
		}
		isLocked := strings.Contains(err.Error(), "Could not set lock")
		if purpose == database.Reading && protected == "" && (!isLocked || time.Since(start) > readOnlyFallbackDelay) {
			if db, err := duck.OpenFileReadOnly(driver.GetInstanceCache(), string(f)); err == nil {
				return db, true, nil
			}
		}
		if !isLocked {
			return nil, false, err
		} else if time.Since(start) > lockTimeout {
			return nil, false, connector.Errorf(connector.ErrConflict, "another process has the database open: %v", err)
		}
		select {
		case <-ctx.Done():
			return nil, false, context.Cause(ctx)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// writeProtected returns the path of the file, or of the folder that holds its write-ahead
// log, if the file exists and that path cannot be written. Otherwise it returns "".
func (f file) writeProtected() string {
	resolved, err := filepath.EvalSymlinks(string(f))
	if err != nil {
		return ""
	}
	for _, path := range []string{resolved, filepath.Dir(resolved)} {
		// Even the superuser respects a mode with no write permission.
		if info, err := os.Stat(path); err == nil && (info.Mode().Perm()&0o222 == 0 || !mayWrite(path)) {
			return path
		}
	}
	return ""
}
