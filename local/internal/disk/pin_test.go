package disk

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folderWith makes files, and returns their folder and its file system.
func folderWith(t testing.TB, files map[string]string) (string, vfs.FS) {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o600))
	}
	fsys, err := vfs.Open(root)
	must(t, err)
	t.Cleanup(func() { fsys.Close() })
	return root, fsys
}

// overwrite changes bytes in place, and puts the modification time back.
func overwrite(path string, off int64, text string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteAt([]byte(text), off)
	return errors.Join(err, f.Close(), os.Chtimes(path, time.Time{}, info.ModTime()))
}

func contentOf(o connector.Object) (string, error) {
	data, err := io.ReadAll(io.NewSectionReader(o, 0, o.Size()))
	return string(data), err
}

func TestPinnedFileReadsAsItWasOrFailsAsChanged(t *testing.T) {
	const size = 64 << 10
	original := strings.Repeat("a", size)
	move := func(path string) error { return os.Rename(path, path+".moved") }
	changes := []struct {
		name    string
		change  func(path string) error
		inPlace bool
	}{
		{"moved", move, false},
		{"deleted", os.Remove, false},
		{"replaced", func(p string) error { return errors.Join(os.WriteFile(p+".new", nil, 0o600), os.Rename(p+".new", p)) }, false},
		{"rewritten", func(p string) error { return os.WriteFile(p, bytes.Repeat([]byte("b"), size), 0o600) }, true},
		{"truncated", func(p string) error { return os.Truncate(p, 10) }, true},
		{"overwritten with its time kept", func(p string) error { return overwrite(p, size-10_000, "b") }, true},
		{"overwritten, then moved", func(p string) error {
			return errors.Join(overwrite(p, 10_000, original[:40_000]), overwrite(p, 10_000, "b"), move(p))
		}, true},
	}
	for _, way := range []string{"memory", "descriptor", "identity"} {
		for _, c := range changes {
			t.Run(way+"/"+c.name, func(t *testing.T) {
				t.Parallel()
				root, fsys := folderWith(t, map[string]string{"f": original})
				s := New(fsys, false).NewStore()
				if way != "memory" {
					s.memory.Store(0)
				}
				if way == "identity" {
					s.descriptors.Store(0)
				}
				object, err := s.Pin(t.Context(), "f")
				must(t, err)
				defer object.Close()
				_, err = object.ReadAt(make([]byte, size/2), 0)
				must(t, err)

				must(t, c.change(filepath.Join(root, "f")))
				got, err := contentOf(object)
				if way == "memory" || way == "descriptor" && !c.inPlace {
					if err != nil || got != original {
						t.Errorf("did not read as it was: %v", err)
					}
				} else if !errors.Is(err, connector.ErrChanged) {
					t.Errorf("got %v, want ErrChanged", err)
				}
			})
		}
	}
}

func TestHeldFileSurvivesMovesWhileItIsRead(t *testing.T) {
	original := strings.Repeat("abc", maxInMemoryFile)
	root, fsys := folderWith(t, map[string]string{"f": original})
	d := New(fsys, false)
	object, err := d.NewStore().Pin(t.Context(), "f")
	must(t, err)
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			for range 5 {
				if got, err := contentOf(object); err != nil || got != original {
					t.Errorf("did not read as it was: %v", err)
				}
			}
		})
	}
	must(t, errors.Join(os.Rename(filepath.Join(root, "f"), filepath.Join(root, "g")), os.Remove(filepath.Join(root, "g"))))
	readers.Wait()
	object.Close()
	object.Close()
	if left := d.descriptors.Load(); left != maxDescriptors {
		t.Errorf("%d descriptors are left of %d", left, maxDescriptors)
	}
}

// stoppedClock is a file system whose timestamps never advance.
type stoppedClock struct {
	vfs.FS
	at int64
}

type stoppedFile struct {
	vfs.Reader
	at int64
}

func (s stoppedClock) Open(name string) (vfs.Reader, error) {
	file, err := s.FS.Open(name)
	return stoppedFile{file, s.at}, err
}

func (f stoppedFile) Stat() (vfs.Info, error) {
	info, err := f.Reader.Stat()
	info.Modified, info.Changed = f.at, f.at
	return info, err
}

func TestVersionChangesWithinOneTick(t *testing.T) {
	root, fsys := folderWith(t, map[string]string{"f": "one"})
	d := New(stoppedClock{fsys, time.Now().Add(time.Hour).UnixNano()}, true)
	versions := func() [2]string {
		object, err := d.NewStore().Pin(t.Context(), "f")
		must(t, err)
		defer object.Close()
		entry, err := d.NewStore().Stat(t.Context(), "f")
		must(t, err)
		return [2]string{object.Version(), entry.Version}
	}
	before := versions()
	must(t, overwrite(filepath.Join(root, "f"), 0, "two"))
	if after := versions(); after[0] == before[0] || after[1] == before[1] {
		t.Errorf("the versions went from %v to %v", before, after)
	}
}

func TestOpenAtAVersionThatIsGone(t *testing.T) {
	for _, versionByContent := range []bool{false, true} {
		root, fsys := folderWith(t, map[string]string{"f": "one"})
		d, path := New(fsys, versionByContent), filepath.Join(root, "f")
		entry, err := d.NewStore().Stat(t.Context(), "f")
		must(t, err)
		object, err := d.NewStore().Open(t.Context(), "f", entry.Version)
		must(t, err)
		object.Close()
		for _, change := range []func() error{
			func() error { return os.WriteFile(path, []byte("other"), 0o600) },
			func() error { return os.Remove(path) },
		} {
			must(t, change())
			if _, err := d.NewStore().Open(t.Context(), "f", entry.Version); !errors.Is(err, connector.ErrChanged) {
				t.Errorf("%s: got %v", entry.Version, err)
			}
		}
	}
}
