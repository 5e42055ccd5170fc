package icebergjava_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/testing/testenv"
)

// A session is the one JVM that runs testdata/Session.java.
type session struct {
	root     string // its working folder, which holds every table
	requests *json.Encoder
	answers  *json.Decoder
}

type request struct {
	Command  string `json:"command"`
	Table    string `json:"table"`
	Snapshot int64  `json:"snapshot"` // 0 for the current one
}

// A result is what a scan returns. Each row is formatted as a struct is by formatCell.
type result struct {
	Columns []string
	Rows    []string
}

func startSession(t *testing.T) session {
	environment, root := testenv.IcebergJava(t), t.TempDir()
	program, err := filepath.Abs("testdata/Session.java")
	if err != nil {
		t.Fatal(err)
	}
	plugin := filepath.Join(environment, "opt/trino-server/plugin/iceberg")
	classPath := strings.Join([]string{
		filepath.Join(plugin, "*"),
		filepath.Join(plugin, "hdfs/*"),
		filepath.Join(environment, "opt/trino-server/lib/*"), // Trino keeps Jackson's annotations out of its plugins.
	}, string(filepath.ListSeparator))

	var log bytes.Buffer
	cmd := exec.Command(filepath.Join(environment, "bin/java"), "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", classPath, program)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = root, &log, time.Minute
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(in.Close(), cmd.Wait()); err != nil {
			t.Errorf("%v:\n%s", err, &log)
		}
	})
	return session{root, json.NewEncoder(in), json.NewDecoder(out)}
}

// ask has Java load a table afresh and carry out a request. An exception is returned as an error.
func (s session) ask(r request) (result, error) {
	var answer struct {
		result
		Error string
	}
	if err := errors.Join(s.requests.Encode(r), s.answers.Decode(&answer)); err != nil {
		return result{}, err
	}
	if answer.Error != "" {
		return result{}, fmt.Errorf("in Java, %+v fails: %s", r, answer.Error)
	}
	return answer.result, nil
}

// formatCell formats a value as format in Session.java does. Times are numbers
// and floats are bits, since the two languages print those differently.
func formatCell(arr arrow.Array, row int) string {
	if arr.IsNull(row) {
		return "NULL"
	}
	var parts []string
	switch arr := arr.(type) {
	case *array.Struct:
		for i := range arr.NumField() {
			parts = append(parts, formatCell(arr.Field(i), row))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case array.ListLike:
		for i, end := arr.ValueOffsets(row); i < end; i++ {
			parts = append(parts, formatCell(arr.ListValues(), int(i)))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case *array.String:
		return "'" + arr.Value(row) + "'"
	case *array.Date32:
		return fmt.Sprint(int32(arr.Value(row)))
	case *array.Time64:
		return fmt.Sprint(int64(arr.Value(row)))
	case *array.Timestamp:
		return fmt.Sprint(int64(arr.Value(row)))
	case *array.Float32:
		return formatFloat(float64(arr.Value(row)))
	case *array.Float64:
		return formatFloat(arr.Value(row))
	}
	return arrowtest.Cell(arr, row)
}

func formatFloat(f float64) string {
	if math.IsNaN(f) {
		return "NaN"
	}
	return fmt.Sprintf("bits %x", math.Float64bits(f))
}
