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

// A memo is the checkpoint of a table in one state of its file. It lets a load that
// has nothing to do leave the database shut, and free for other processes.
type memo struct {
	State      string
	Checkpoint effects.Checkpoint
	Text       []byte // of the Checkpoint, which need not be UTF-8
}

// recall returns the checkpoint of a table from its memo, or else from read. A memo
// that is torn, or cannot be written, is no loss.
func (f file) recall(table string, read func() (effects.Checkpoint, error)) (effects.Checkpoint, error) {
	state, changed := f.state()
	if state == "" {
		return read()
	}
	name := filepath.Join(filepath.Dir(string(f)), vfs.Private, fmt.Sprintf("%s.%.8x.memo", filepath.Base(string(f)), sha256.Sum256([]byte(table))))
	var m memo
	if data, err := os.ReadFile(name); err == nil && json.Unmarshal(data, &m) == nil && m.State == state {
		m.Checkpoint.Text = string(m.Text)
		return m.Checkpoint, nil
	}
	// If the file system's coarse clock has moved past the last change, so will any write.
	_ = os.WriteFile(name, []byte("\n"), 0o600)
	clock, err := os.Stat(name)
	if err != nil || clock.ModTime().UnixNano() <= changed {
		return read()
	}
	c, err := read()
	if after, _ := f.state(); err == nil && after == state {
		m = memo{state, c, []byte(c.Text)}
		m.Checkpoint.Text = ""
		data, _ := json.Marshal(m)
		_ = os.WriteFile(name, data, 0o600)
	}
	return c, err
}

// state tells the content of the file from any other that it has had, and when that came
// about. It is empty while some of it is in DuckDB's log, or is being written here. It
// must not open the file, since closing that would end DuckDB's lock.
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
	// The log comes first, since DuckDB removes it after writing the file.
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
