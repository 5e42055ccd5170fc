package connectortest

import (
	"io"

	"github.com/berthdata/berth/connector"
)

// globs maps each glob to the initial files that it matches.
var globs = map[string][]string{
	"docs/**":       {"docs/a.txt", "docs/b.txt", "docs/empty.txt", "docs/sub/c d.pdf"},
	"docs/*":        {"docs/a.txt", "docs/b.txt", "docs/empty.txt"},
	"docs/?.txt":    {"docs/a.txt", "docs/b.txt"},
	"docs/**/*.pdf": {"docs/sub/c d.pdf"},
	"docs/a.txt":    {"docs/a.txt"},
	"absent/*":      nil,
}

const filesRule = "The sources files and contents must list the files that match a glob, sorted by path, with the same resource and version " +
	"in both. Run.Open must read a reference from either, even in another connection, and must be able to seek."

func testFiles(s suite) {
	s.runSeeded("List", connector.Files, func(f *fixture) {
		run := f.read.begin()
		for glob, want := range globs {
			var paths []string
			for _, entry := range f.read.listFiles(run, glob) {
				paths = append(paths, entry.Path)
				size := int64(len(initialState().files[entry.Path]))
				if entry.Size != size || entry.Resource == "" || entry.Version == "" || entry.Modified.IsZero() {
					f.Errorf("%s must be listed with the size %d, a resource, a version and a modification time, but got %+v", entry.Path, size, entry)
				}
			}
			wantEqual(f, "the files that match "+glob, paths, want)
		}
	})
	s.runSeeded("Contents", connector.Contents, checkContents)
	s.runSeeded("Seek", connector.Contents, func(f *fixture) {
		content, err := f.read.begin().Open(f.Context(), refOf(f.read.stat("docs/a.txt")))
		must(f, "Run.Open", err)
		defer content.Close()
		_, err = content.Seek(-3, io.SeekEnd)
		must(f, "Seek", err)
		if tail, err := io.ReadAll(content); err != nil || string(tail) != "pha" {
			f.Errorf(`after seeking to 3 bytes before the end of "alpha", reading gave %q, %v; want "pha"`, tail, err)
		}
	})
}

// checkContents checks that contents can be joined with files, and that its references open in another process.
func checkContents(f *fixture) {
	type contentRow struct {
		Resource, Version, Path, MediaType string
		Content                            connector.ContentRef
	}
	contents := mustRead[contentRow](f, f.read.begin(), connector.Scan{Source: connector.Contents, Path: "docs/**"})
	otherRun := f.otherConnection().read.begin()
	var paths []string
	for _, c := range contents {
		paths = append(paths, c.Path)
		if entry := f.read.stat(c.Path); c.Resource != entry.Resource || c.Version != entry.Version {
			f.Errorf("contents and files must give a file the same resource and version, but gave %+v and %+v", c, entry)
		}
		want := initialState().files[c.Path]
		if got, err := readContent(f.Context(), otherRun, c.Content); err != nil || got != want {
			f.Errorf("opening the reference to %s in another connection gave %q, %v; want %q", c.Path, got, err, want)
		}
		if c.Path == "docs/sub/c d.pdf" && c.MediaType != "application/pdf" {
			f.Errorf("the media type of %s is %q, want application/pdf", c.Path, c.MediaType)
		}
	}
	wantEqual(f, "the paths in contents", paths, globs["docs/**"])
}
