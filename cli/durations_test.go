package cli

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet"
)

func TestParquetDurations(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/durations", Cmds: scriptCommands, Setup: func(env *testscript.Env) error {
		return errors.Join(
			os.Mkdir(filepath.Join(env.WorkDir, "both"), 0o777),
			writeDurationsFirst(filepath.Join(env.WorkDir, "first.parquet")),
			writeNinetySeconds(filepath.Join(env.WorkDir, "both", "ns.parquet"), 1, arrow.Nanosecond),
			writeNinetySeconds(filepath.Join(env.WorkDir, "both", "us.parquet"), 2, arrow.Microsecond))
	}})
}

// writeNinetySeconds writes a row as pyarrow does: a bare integer, whose unit is in the stored Arrow schema.
func writeNinetySeconds(path string, id int64, unit arrow.TimeUnit) error {
	rows := connector.FromSlice([]struct{ ID, Took int64 }{{id, int64(90 * time.Second / unit.Multiplier())}})
	defer rows.Release()
	fields := rows.Schema().Fields()
	fields[1].Type = &arrow.DurationType{Unit: unit}
	var schema, file bytes.Buffer
	w, err := pqarrow.NewFileWriter(rows.Schema(), &file, nil, pqarrow.DefaultWriterProps())
	if err != nil {
		return err
	}
	rows.Next()
	return errors.Join(
		ipc.NewWriter(&schema, ipc.WithSchema(arrow.NewSchema(fields, nil))).Close(),
		w.AppendKeyValueMetadata("ARROW:schema", base64.StdEncoding.EncodeToString(schema.Bytes())),
		w.Write(rows.RecordBatch()),
		w.Close(),
		os.WriteFile(path, file.Bytes(), 0o600))
}

// writeDurationsFirst writes a row that has only a duration and a list of durations.
func writeDurationsFirst(path string) error {
	seconds := arrow.FixedWidthTypes.Duration_s
	schema := arrow.NewSchema([]arrow.Field{{Name: "took", Type: seconds}, {Name: "laps", Type: arrow.ListOf(seconds)}}, nil)
	rows := array.NewJSONReader(strings.NewReader(`{"took": 90, "laps": [90]}`), schema, array.WithAllocator(memory.DefaultAllocator))
	defer rows.Release()
	var file bytes.Buffer
	_, err := parquet.Format{}.Write(context.Background(), formats.Output{Writer: &file}, rows)
	return errors.Join(err, os.WriteFile(path, file.Bytes(), 0o600))
}
