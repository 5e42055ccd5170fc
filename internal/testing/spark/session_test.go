package spark_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/google/go-cmp/cmp"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/testing/testenv"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

// A session is the process of testdata/session.py.
type session struct {
	commands *json.Encoder
	answers  *json.Decoder
}

func startSession(t *testing.T) session {
	var log bytes.Buffer
	cmd := exec.Command(testenv.Spark(t), "testdata/session.py", t.TempDir())
	cmd.Stderr, cmd.WaitDelay = &log, time.Minute // The wait is for Java, which shares the log.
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
	return session{json.NewEncoder(in), json.NewDecoder(out)}
}

func (s session) ask(command ...string) (types []string, _ error) {
	var answer struct {
		Types []string
		Error string
	}
	if err := errors.Join(s.commands.Encode(command), s.answers.Decode(&answer)); err != nil {
		return nil, err
	} else if answer.Error != "" {
		return nil, errors.New(answer.Error)
	}
	return answer.Types, nil
}

// A folder is the table t, which both programs use. Its first column is id.
type folder struct {
	*testing.T
	spark session
	berth *localtest.Fixture
	path  string
}

func (s session) newFolder(t *testing.T, declared ...connector.Column) folder {
	table := local.Table{Path: "t/", Key: []string{"id"}}
	table.Columns = declared
	berth := localtest.New(t, local.Config{Tables: map[string]local.Table{"t": table}}, nil)
	return folder{t, s, berth, filepath.Join(berth.Root(), "t")}
}

func (f folder) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f folder) do(effect effects.Effect) {
	f.Helper()
	plan, err := f.berth.Preview(f.Context(), effect)
	f.must(err)
	_, err = f.berth.Apply(f.Context(), plan)
	f.must(err)
}

func (f folder) read(scan connector.Scan) *connector.Reader {
	f.Helper()
	run, err := f.berth.Begin(f.Context(), connector.RunOptions{})
	f.must(err)
	f.Cleanup(func() { f.must(run.Close()) })
	if scan.Path == "" {
		scan.Source = "t"
	}
	rows, err := run.Read(f.Context(), scan)
	f.must(err)
	return rows
}

// inSpark returns what Spark reads, by id. It finds the schema itself if none is given.
func (f folder) inSpark(schema string) (types, rows []string, err error) {
	out := filepath.Join(f.TempDir(), "rows")
	if types, err = f.spark.ask("read", f.path, schema, out); err != nil {
		return nil, nil, err
	}
	stream, err := os.ReadFile(out)
	f.must(err)
	reader, err := ipc.NewReader(bytes.NewReader(stream))
	f.must(err)
	rows, err = arrowtest.Rows(reader)
	return types, rows, err
}

func (f folder) wantInSpark(schema string, wantTypes, wantRows []string) {
	f.Helper()
	types, rows, err := f.inSpark(schema)
	f.must(err)
	if diff := cmp.Diff(wantTypes, types); diff != "" {
		f.Errorf("the types in Spark (-want +got):\n%s", diff)
	}
	arrowtest.EqualRows(f.T, wantRows, rows)
}
