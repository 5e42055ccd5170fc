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
	path    string // relative to the repository's root
	prose   string // the lines outside code blocks
	blocks  []block
	fixture *txtar.Archive // the files that its commands need; the comment has declarations for its Go blocks
}

// A block is one fenced code block of a page.
type block struct {
	position       string // "page:line" of its first line
	language, mark string // the words after the opening fence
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
	fixture, err := txtar.ParseFile("testdata/" + strings.TrimSuffix(filepath.Base(path), ".md") + ".txtar")
	if errors.Is(err, fs.ErrNotExist) {
		fixture, err = &txtar.Archive{}, nil
	}
	must(t, err)
	return parsePage(t, path, string(text), fixture)
}

// parsePage separates the code blocks of a page from its prose.
func parsePage(t *testing.T, path, text string, fixture *txtar.Archive) page {
	t.Helper()
	p := page{path: path, fixture: fixture}
	var open *block
	for i, line := range strings.SplitAfter(text, "\n") {
		switch words, isFence := strings.CutPrefix(strings.TrimSpace(line), "```"); {
		case isFence && open == nil:
			language, mark, _ := strings.Cut(words, " ")
			open = &block{position: fmt.Sprintf("%s:%d", path, i+2), language: language, mark: mark}
		case isFence:
			p.blocks, open = append(p.blocks, *open), nil
		case open != nil:
			open.text += line
		default:
			p.prose += line
		}
	}
	if open != nil {
		t.Fatalf("%s: the block is never closed", open.position)
	}
	return p
}

// dependOnSources keeps go test from reusing a cached result after Berth's code has changed.
// These tests compile that code in other processes, so go test does not know that they depend on it.
// It does track the directories that a test lists, so listing them all is enough.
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
