package duckdb

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
)

// A cachedCheckpoint caches the checkpoint of a table for one version of the database file. With it, a load that has
// nothing to do need not open the database, which stays available to other processes.
type cachedCheckpoint struct {
	State      string
	Checkpoint effects.Checkpoint
	Text       []byte // the Checkpoint's Text, kept as bytes because it need not be UTF-8
}

// cachedCheckpoint returns the checkpoint of a table from its cache file, or calls read and caches the result. A cache
// file that is damaged or cannot be written counts as a miss.
func (f file) cachedCheckpoint(table string, read func() (effects.Checkpoint, error)) (effects.Checkpoint, error) {
	state, changed := f.state()
	if state == "" {
		return read()
	}
	name := filepath.Join(filepath.Dir(string(f)), vfs.Private, fmt.Sprintf("%s.%.8x.memo", filepath.Base(string(f)), sha256.Sum256([]byte(table))))
	var m cachedCheckpoint
	if data, err := os.ReadFile(name); err == nil && json.Unmarshal(data, &m) == nil && m.State == state {
		m.Checkpoint.Text = string(m.Text)
		return m.Checkpoint, nil
	}
	// File times are coarse. The cache is safe only if the file system's clock has moved past the database's
	// last change, because only then will another write change the file's time. Writing the cache file reads
	// that clock.
	_ = os.WriteFile(name, []byte("\n"), 0o600)
	clock, err := os.Stat(name)
	if err != nil || clock.ModTime().UnixNano() <= changed {
		return read()
	}
	c, err := read()
	if after, _ := f.state(); err == nil && after == state {
		m = cachedCheckpoint{state, c, []byte(c.Text)}
		m.Checkpoint.Text = ""
		data, _ := json.Marshal(m)
		_ = os.WriteFile(name, data, 0o600)
	}
	return c, err
}

// state returns a version string that changes whenever the file does, and the time of the file's last change.
// The version is empty while DuckDB's write-ahead log exists, or while this process is writing. state must not
// open the file, because closing it would release DuckDB's POSIX lock.
func (f file) state() (_ string, changed int64) {
	path, err := filepath.EvalSymlinks(string(f))
	if lock, ok := writers.Load(path); err != nil || ok && len(lock.(chan struct{})) > 0 {
		return "", 0
	}
	dir, err := vfs.Open(filepath.Dir(path))
	if err != nil {
		return "", 0
	}
	defer dir.Close()
	// Check the write-ahead log first, since DuckDB removes it only after it has written the file.
	for _, log := range []string{path + ".wal", string(f) + ".wal"} {
		if _, err := os.Lstat(log); !errors.Is(err, fs.ErrNotExist) {
			return "", 0
		}
	}
	info, err := dir.Lstat(filepath.Base(path))
	if err != nil {
		return "", 0
	}
	return fmt.Sprintf("%q %s", f, info.IdentityVersion()), info.Changed
}
