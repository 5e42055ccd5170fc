package manual

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

const root = "../../.."

// A page is one file of the manual.
type page struct {
	path    string // from the root
	prose   string // the lines outside blocks
	blocks  []block
	fixture *txtar.Archive
}

// A block is fenced text.
type block struct {
	at             string // the page and line of its first row
	language, mark string
	text           string
}

func (b block) kind() string { return strings.TrimSpace(b.language + " " + b.mark) }

func readPages(t *testing.T) (pages []page) {
	t.Helper()
	paths, err := fs.Glob(os.DirFS(root), "docs/*.md")
	must(t, err)
	for _, path := range append(paths, "README.md") {
		pages = append(pages, readPage(t, path))
	}
	return pages
}

func readPage(t *testing.T, path string) page {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, path))
	must(t, err)
	p := page{path: path}
	p.fixture, err = txtar.ParseFile("testdata/" + strings.TrimSuffix(filepath.Base(path), ".md") + ".txtar")
	if errors.Is(err, fs.ErrNotExist) {
		p.fixture, err = &txtar.Archive{}, nil
	}
	must(t, err)

	var open *block
	for i, line := range strings.SplitAfter(string(text), "\n") {
		switch words, isFence := strings.CutPrefix(strings.TrimSpace(line), "```"); {
		case isFence && open == nil:
			language, mark, _ := strings.Cut(words, " ")
			open = &block{at: fmt.Sprintf("%s:%d", path, i+2), language: language, mark: mark}
		case isFence:
			p.blocks, open = append(p.blocks, *open), nil
		case open != nil:
			open.text += line
		default:
			p.prose += line
		}
	}
	if open != nil {
		t.Fatalf("%s: the block is never closed", open.at)
	}
	return p
}

// dependOnSources keeps go test from reusing a result after a change to the code,
// which it cannot see since other processes compile that. Listing a folder is enough.
func dependOnSources(t *testing.T) {
	must(t, filepath.WalkDir(root, func(_ string, entry fs.DirEntry, _ error) error {
		if entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	}))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
