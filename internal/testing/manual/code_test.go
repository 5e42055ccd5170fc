package manual

import (
	"bytes"
	"errors"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// preamblePath is the file with the imports and variables that every Go fragment may use.
const preamblePath = "testdata/preamble.go"

var (
	importLine  = regexp.MustCompile(`(?m)^import .*$`)
	declaration = regexp.MustCompile(`(?m)^func `)
	unused      = regexp.MustCompile(`declared and not used|imported.* and not used`)
)

func TestGoBlocksTypeCheck(t *testing.T) {
	t.Parallel()
	dependOnSources(t)
	files := token.NewFileSet()
	imports := compiledImports(t, files, preamblePath)
	// The subtests share the importer, which is not safe for concurrent use, so they do not run in parallel.
	t.Run("current", func(t *testing.T) {
		preamble, err := os.ReadFile(preamblePath)
		must(t, err)
		typeCheck(t, files, imports, string(preamble), readPages(t))
	})
	t.Run(releasedCommit, func(t *testing.T) {
		released := readReleasedManual(t)
		typeCheck(t, files, imports, released.preamble, released.pages)
	})
}

// typeCheck reports the errors in the Go fragments of some pages. A fragment may leave variables and imports unused.
func typeCheck(t *testing.T, files *token.FileSet, imports types.Importer, preamble string, pages []page) {
	for _, p := range pages {
		for _, b := range p.blocks {
			if b.kind() != "go" {
				continue
			}
			file, err := parser.ParseFile(files, "", b.asFile(preamble+string(p.fixture.Comment)), 0)
			if err != nil {
				t.Error(err)
				continue
			}
			config := types.Config{Importer: imports, Error: func(err error) {
				if !unused.MatchString(err.Error()) {
					t.Error(err)
				}
			}}
			_, _ = config.Check("page", files, []*ast.File{file}, nil) // Its errors have gone to config.Error.
		}
	}
}

// asFile makes a Go file of a preamble and a fragment. It wraps the fragment in a function,
// unless the fragment declares functions itself.
func (b block) asFile(preamble string) string {
	imports := strings.Join(importLine.FindAllString(b.text, -1), "\n")
	text := "\n//line " + b.position + "\n" + importLine.ReplaceAllString(b.text, "")
	if !declaration.MatchString(text) {
		text = "func _() error {" + text + "return nil }"
	}
	return strings.Replace(preamble, "\nimport (", "\n"+imports+"\nimport (", 1) + text
}

// compiledImports returns an importer for the packages that the file at path depends on.
// It reads their export data from the build cache.
func compiledImports(t *testing.T, files *token.FileSet, path string) types.Importer {
	var stderr bytes.Buffer
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-export", "-f", "{{.ImportPath}} {{.Export}}", path)
	list.Stderr = &stderr
	out, err := list.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	exports := map[string]string{}
	for line := range strings.Lines(string(out)) {
		name, export, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[name] = export
	}
	return importer.ForCompiler(files, "gc", func(name string) (io.ReadCloser, error) {
		if exports[name] == "" {
			return nil, errors.New("add it to " + path)
		}
		return os.Open(exports[name])
	})
}
