package manual

import (
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// releasedCommit names the manual whose Go code must keep compiling and running.
// That code is kept in testdata, so that the tests need no git history.
const releasedCommit = "d4618f2"

// A releasedManual holds the Go blocks of the manual at releasedCommit.
type releasedManual struct {
	preamble string
	pages    []page
}

func readReleasedManual(t *testing.T) releasedManual {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/" + releasedCommit + ".txtar")
	must(t, err)
	contents := map[string][]byte{}
	for _, file := range archive.Files {
		contents[file.Name] = file.Data
	}
	manual := releasedManual{preamble: string(contents["preamble.go"])}
	for _, file := range archive.Files {
		if name, isPage := strings.CutSuffix(file.Name, ".md"); isPage {
			fixture := &txtar.Archive{Comment: contents[name+".go"]}
			manual.pages = append(manual.pages, parsePage(t, releasedCommit+"/"+file.Name, string(file.Data), fixture))
		}
	}
	if len(manual.pages) == 0 {
		t.Fatalf("testdata/%s.txtar has no pages", releasedCommit)
	}
	return manual
}
