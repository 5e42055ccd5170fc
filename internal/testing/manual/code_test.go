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

var (
	importLine  = regexp.MustCompile(`(?m)^import .*$`)
	declaration = regexp.MustCompile(`(?m)^func `)
	unused      = regexp.MustCompile(`declared and not used|imported.* and not used`)
)

func TestGoBlocksTypeCheck(t *testing.T) {
	t.Parallel()
	dependOnSources(t)
	shared, err := os.ReadFile("testdata/preamble.go")
	must(t, err)
	files := token.NewFileSet()
	imports := compiledImports(t, files, "testdata/preamble.go")
	for _, p := range readPages(t) {
		for _, b := range p.blocks {
			if b.kind() != "go" {
				continue
			}
			file, err := parser.ParseFile(files, "", b.asFile(string(shared)+string(p.fixture.Comment)), 0)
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

// asFile puts a fragment after a preamble: in a function, unless it declares some.
func (b block) asFile(preamble string) string {
	imports := strings.Join(importLine.FindAllString(b.text, -1), "\n")
	text := "\n//line " + b.at + "\n" + importLine.ReplaceAllString(b.text, "")
	if !declaration.MatchString(text) {
		text = "func _() error {" + text + "return nil }"
	}
	return strings.Replace(preamble, "\nimport (", "\n"+imports+"\nimport (", 1) + text
}

// compiledImports offers all that a file imports, from the build cache.
func compiledImports(t *testing.T, files *token.FileSet, path string) types.Importer {
	var complaints bytes.Buffer
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-export", "-f", "{{.ImportPath}} {{.Export}}", path)
	list.Stderr = &complaints
	out, err := list.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &complaints)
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
