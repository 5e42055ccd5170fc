package outbox_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector/outbox"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/vfs"
)

// leaveIntentAndLog interrupts an item on the path a, and rejects a plan that has failed.
func (f *fixture) leaveIntentAndLog() {
	if runtime.GOOS == "windows" {
		f.Skip("Windows has no permission bits")
	}
	rejected := f.preview("b", "content")
	f.files["a"], f.files["b"] = "private state", "changed"
	f.wantApply(rejected, effects.Failed)
	if err := f.Discard(effects.WithAudit(f.Context(), effects.Audit{Actor: "ada"}), rejected); err != nil {
		f.Fatal(err)
	}
	f.cutBefore = true
	f.wantApply(f.preview("a", "content"), effects.Unknown)
	f.cutBefore = false
}

// isPrivate reports whether other users are denied a file of the outbox, or a directory above it.
func (f *fixture) isPrivate(name string) bool {
	for ; name != f.dir; name = filepath.Dir(name) {
		if info, err := os.Stat(name); err == nil && info.Mode().Perm()&0o077 == 0 {
			return true
		}
	}
	return false
}

// An intent has the Target's state, and the reason for a failure may quote a row.
func TestOtherUsersCanReadNoValues(t *testing.T) {
	f := newFixture(t)
	f.leaveIntentAndLog()
	for text, want := range map[string]int{"private state": 2, "it has changed": 2} {
		files := f.filesWith(text)
		if len(files) != want {
			t.Errorf("%q is in %q; want %d files", text, files, want)
		}
		for _, file := range files {
			if !f.isPrivate(file) {
				t.Errorf("other users can read %q in %s", text, file)
			}
		}
	}
}

// A deniedFS is the disk as another user sees it, who may not read the files that are in denied.
type deniedFS struct {
	vfs.FS
	denied map[string]bool
}

func (d deniedFS) Open(name string) (vfs.Reader, error) {
	if d.denied[name] {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrPermission}
	}
	return d.FS.Open(name)
}

func TestAnotherUsersIntentBlocksOnlyItsDestination(t *testing.T) {
	f := newFixture(t)
	f.leaveIntentAndLog()
	denied := map[string]bool{}
	for _, file := range f.filesWith("") {
		denied[filepath.ToSlash(strings.TrimPrefix(file, f.dir+string(filepath.Separator)))] = f.isPrivate(file)
	}
	f.Outbox = outbox.New(f.shelf, outbox.Options{Dir: f.dir, TargetID: "shelf"})
	f.SetOpenFS(func(dir string) (vfs.FS, error) {
		fsys, err := vfs.Open(dir)
		return deniedFS{fsys, denied}, err
	})

	f.wantApply(f.preview("c", "content"), effects.Applied)
	f.wantReconcile()
	if outcomes, err := f.Log(f.Context()); err != nil || len(outcomes) != 1 {
		t.Errorf("the log has %v, %v; want the one outcome of this user", outcomes, err)
	}
	_, err := f.Apply(f.Context(), f.preview("a", "content"))
	if err == nil || !strings.Contains(err.Error(), "another user") || f.files["a"] != "private state" {
		t.Errorf("got %v, and the content %q", err, f.files["a"])
	}
}
