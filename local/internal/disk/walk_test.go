package disk

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/vfs"
)

func pathsOf(t *testing.T, s *Store, glob string) (paths []string) {
	t.Helper()
	for entry, err := range s.List(t.Context(), glob) {
		must(t, err)
		paths = append(paths, entry.Path)
	}
	return paths
}

func TestWalkAgreesWithMatchingEveryPath(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	build := func(last []string, parts ...string) string {
		var picked []string
		for range random.IntN(4) {
			picked = append(picked, parts[random.IntN(len(parts))])
		}
		return strings.Join(append(picked, last[random.IntN(len(last))]), "/")
	}
	files := map[string]string{}
	for range 200 {
		files[build([]string{"a.csv", "a0.pdf", "b-.csv", ".x"}, "a", "a-b", "b", "é")] = ""
	}
	_, fsys := folderWith(t, files)
	all := slices.Sorted(maps.Keys(files))
	for range 500 {
		glob := build([]string{"*", "*.csv", "a.csv", "{a,b}*", "{b/a.csv,*.pdf}"}, "a", "*", "**", "?", "[ab]*", "{a/b,é}", "{a,b}")
		want := slices.DeleteFunc(slices.Clone(all), func(p string) bool { return !doublestar.MatchUnvalidated(glob, p) })
		if got := pathsOf(t, New(fsys, false).NewStore(), glob); !slices.Equal(got, want) {
			t.Fatalf("%s:\n got %q\nwant %q", glob, got, want)
		}
	}
}

func TestWalk(t *testing.T) {
	root, fsys := folderWith(t, map[string]string{
		"[x] é/[1].csv": "", "[x] é/1.csv": "", "x é/1.csv": "", "odd[": "", ".berth/staged": "", "in/.BERTH/staged": "", "in/a": "",
	})
	for link, target := range map[string]string{"file": "in/a", "folder": "in", "out": "..", "private": ".berth/staged", "broken": "none", "in/loop": "."} {
		must(t, os.Symlink(target, filepath.Join(root, link)))
	}
	for glob, want := range map[string]string{
		"":              "[x] é/1.csv,[x] é/[1].csv,file,in/a,odd[,x é/1.csv",
		"[x] é/[1].csv": "[x] é/[1].csv",
		"[x] é/*":       "[x] é/1.csv,[x] é/[1].csv",
		"odd[":          "odd[",
		"./in/":         "in/a",
		"folder/*":      "folder/a",
		"none/*":        "",
		".b*/*":         "",
	} {
		if got := strings.Join(pathsOf(t, New(fsys, false).NewStore(), glob), ","); got != want {
			t.Errorf("%q: got %s, want %s", glob, got, want)
		}
	}
	for glob, want := range map[string]error{
		"out/*": connector.ErrOutsideRoot, "../*": connector.ErrOutsideRoot, "/*": connector.ErrOutsideRoot,
		".Berth/*": connector.ErrOutsideRoot, "bad[": connector.ErrInvalid,
	} {
		var got error
		for _, got = range New(fsys, false).NewStore().List(t.Context(), glob) { //nolint:revive // The last error is wanted.
		}
		if !errors.Is(got, want) {
			t.Errorf("%q: got %v, want %v", glob, got, want)
		}
	}
}

// spy records which folders are listed.
type spy struct {
	vfs.FS
	listed sync.Map
}

func (s *spy) ReadDir(name string) ([]vfs.Entry, error) {
	s.listed.Store(name, true)
	return s.FS.ReadDir(name)
}

func TestWalkListsOnlyFoldersThatCanMatch(t *testing.T) {
	_, fsys := folderWith(t, map[string]string{"in/2024/a": "", "in/2024/deep/a": "", "in/old/a": "", "other/a": ""})
	watched := &spy{FS: fsys}
	pathsOf(t, New(watched, false).NewStore(), "in/2*/*")
	var listed []string
	for name := range watched.listed.Range {
		listed = append(listed, fmt.Sprint(name))
	}
	if slices.Sort(listed); !slices.Equal(listed, []string{"in", "in/2024"}) {
		t.Errorf("listed %q", listed)
	}
}

func TestListingIsPinned(t *testing.T) {
	root, fsys := folderWith(t, map[string]string{"in/a": "1", "in/b": "2"})
	s := New(fsys, true).NewStore()
	for _, err := range s.Walk(t.Context(), "in/*") {
		must(t, err)
	}
	must(t, errors.Join(os.RemoveAll(filepath.Join(root, "in")), os.WriteFile(filepath.Join(root, "c"), nil, 0o600)))
	if got := pathsOf(t, s, "in/*"); !slices.Equal(got, []string{"in/a", "in/b"}) {
		t.Errorf("got %q", got)
	}
	for entry, err := range s.List(t.Context(), "in/*") {
		must(t, err)
		if _, err := s.Open(t.Context(), entry.Path, entry.Version); !errors.Is(err, connector.ErrChanged) {
			t.Errorf("%+v opens with %v", entry, err)
		}
	}
}
