package cli

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet"
)

// TestIcebergScripts runs each script beside copies of the iceberg package's test tables, and dotted.parquet.
func TestIcebergScripts(t *testing.T) {
	commands := map[string]func(*testscript.TestScript, bool, []string){
		"exits": scriptCommands["exits"],
		// substitute FILE OLD NEW edits a file, as another writer would.
		"substitute": func(ts *testscript.TestScript, _ bool, args []string) {
			content := ts.ReadFile(args[0])
			if !strings.Contains(content, args[1]) {
				ts.Fatalf("%s lacks %s", args[0], args[1])
			}
			ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(content, args[1], args[2])), 0o600))
		},
	}
	testscript.Run(t, testscript.Params{Dir: "testdata/iceberg", Cmds: commands, Setup: func(env *testscript.Env) error {
		return errors.Join(
			os.CopyFS(env.WorkDir, os.DirFS("../iceberg/testdata/renumbered")),
			os.CopyFS(env.WorkDir, os.DirFS("../iceberg/testdata/imported")),
			writeDottedParquet(filepath.Join(env.WorkDir, "dotted.parquet")))
	}})
}

// writeDottedParquet writes a file with no rows, whose column a.b is beside a struct a that has a field b.
func writeDottedParquet(path string) error {
	long := arrow.PrimitiveTypes.Int64
	schema := arrow.NewSchema([]arrow.Field{{Name: "a.b", Type: long}, {Name: "a", Type: arrow.StructOf(arrow.Field{Name: "b", Type: long})}}, nil)
	rows, err := array.NewRecordReader(schema, nil)
	if err != nil {
		return err
	}
	defer rows.Release()
	var content bytes.Buffer
	if _, err := (parquet.Format{}).Write(context.Background(), formats.Output{Writer: &content}, rows); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), 0o600)
}
