package connectortest_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/connectortest"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
)

// flaws maps each way to break a connector to the subtest that has to notice.
var flaws = map[string]string{
	"ignores filters":             "Filters/Exact",
	"ignores columns":             "Reads/Columns",
	"pins nothing":                "Pinning/AtBegin",
	"truncates at the limit":      "Limits/Rows",
	"hides the kind of errors":    "Errors/Scan",
	"ignores cancellation":        "Cancellation/Read",
	"ignores globs":               "Files/List",
	"applies at preview":          "Effects/UpsertRows",
	"hides an effect":             "Capabilities/Listed",
	"loses an effect":             "Twice/Move",
	"loses its tables":            "Reads/Rows",
	"refuses a type":              "Types/bytes",
	"accepts an unclaimed effect": "Capabilities/Unclaimed",
	"accepts an unsupported type": "Types/date",
	"discards nothing":            "Discard/DeleteFile",
	"hides conflicts":             "Conflicts/AfterPreview/AppendRows",
	"forgets applied plans":       "Twice/AppendRows",
	"reconciles by guessing":      "Reconcile/WriteFile",
}

// A flawed is the local connector with one of the flaws, or with none.
type flawed struct {
	*local.Conn
	flaw string
}

func (f flawed) Sources(ctx context.Context) ([]connector.Source, error) {
	sources, err := f.Conn.Sources(ctx)
	for i, source := range sources {
		if f.flaw == "hides an effect" || f.flaw == "loses an effect" {
			sources[i].Effects = slices.DeleteFunc(slices.Clone(source.Effects), func(kind string) bool { return kind == "move" })
		}
	}
	if f.flaw == "loses its tables" {
		sources = slices.DeleteFunc(sources, func(s connector.Source) bool { return s.Name != connector.Files && s.Name != connector.Contents })
	}
	return sources, err
}

func (f flawed) Begin(ctx context.Context, opts connector.RunOptions) (connector.Run, error) {
	var limit int64
	switch f.flaw {
	case "pins nothing":
		opts.Sources = []string{}
	case "truncates at the limit":
		limit, opts.Limits.Rows = opts.Limits.Rows, 0
	}
	run, err := f.Conn.Begin(ctx, opts)
	return flawedRun{run, f.flaw, limit}, err
}

func (f flawed) Preview(ctx context.Context, items ...effects.Effect) (*effects.Plan, error) {
	plan, err := f.Conn.Preview(ctx, items...)
	if err == nil && f.flaw == "applies at preview" {
		_, err = f.Apply(ctx, plan)
	}
	return plan, err
}

func (f flawed) Apply(ctx context.Context, plan *effects.Plan) ([]effects.Outcome, error) {
	outcomes, err := f.Conn.Apply(ctx, plan)
	switch f.flaw {
	case "hides conflicts":
		outcomes[0].Status, err = effects.Applied, nil
	case "forgets applied plans":
		err = errors.Join(err, f.Discard(ctx, plan))
	}
	return outcomes, err
}

func (f flawed) Discard(ctx context.Context, plan *effects.Plan) error {
	if f.flaw == "discards nothing" {
		return nil
	}
	return f.Conn.Discard(ctx, plan)
}

func (f flawed) Reconcile(ctx context.Context, ids ...string) ([]effects.Outcome, error) {
	outcomes, err := f.Conn.Reconcile(ctx, ids...)
	if len(outcomes) > 0 && f.flaw == "reconciles by guessing" {
		outcomes[0].Status = effects.Applied
	}
	return outcomes, err
}

type flawedRun struct {
	connector.Run
	flaw  string
	limit int64
}

func (r flawedRun) Read(ctx context.Context, scan connector.Scan) (*connector.Reader, error) {
	switch r.flaw {
	case "ignores filters":
		scan.Where = nil
	case "ignores columns":
		scan.Columns = nil
	case "ignores globs":
		scan.Path = ""
	case "ignores cancellation":
		ctx = context.WithoutCancel(ctx)
	case "truncates at the limit":
		scan.Limit = r.limit
	}
	reader, err := r.Run.Read(ctx, scan)
	if err != nil && r.flaw == "hides the kind of errors" {
		err = errors.New(err.Error())
	}
	return reader, err
}

// localClaims returns the claims of the local connector, unless the flaw lies in them.
func localClaims(flaw string) connectortest.Capabilities {
	claims := connectortest.Capabilities{
		Tables: true,
		TableEffects: []effects.Effect{
			effects.StoreRows{}, effects.CreateTable{}, effects.AppendRows{}, effects.UpsertRows{}, effects.DeleteRows{}, effects.UpdateRows{},
			effects.AlterTable{}, effects.DropTable{},
		},
		Files:       true,
		FileEffects: []effects.Effect{effects.WriteFile{}, effects.DeleteFile{}, effects.Move{}},
	}
	switch flaw {
	case "accepts an unclaimed effect":
		claims.FileEffects = claims.FileEffects[:2]
	case "accepts an unsupported type":
		claims.UnsupportedTypes = []connector.Type{connector.Date}
	}
	return claims
}

func flawedBackend(flaw string) connectortest.Backend {
	return func(t *testing.T, setup connectortest.Setup) func() (connector.Connector, error) {
		config := local.Config{Root: localtest.New(t, local.Config{}, setup.Files).Root(), Tables: map[string]local.Table{}}
		for _, table := range setup.Tables {
			config.Tables[table.Name] = local.Table{Path: table.Name + ".parquet", Key: table.Key}
		}
		return func() (connector.Connector, error) {
			if flaw == "refuses a type" {
				return nil, connector.Errorf(connector.ErrUnsupported, "no column can hold bytes")
			}
			conn, err := local.Open(config)
			return flawed{conn, flaw}, err
		}
	}
}

// The suite runs in a child process, since its failure is the result.
func TestFlawsAreCaught(t *testing.T) {
	const variable = "BERTH_TEST_FLAW"
	if flaw := os.Getenv(variable); flaw != "" {
		localClaims(flaw).Run(t, flawedBackend(flaw))
		return
	}
	for flaw, subtest := range flaws {
		name := t.Name() + "/" + subtest
		for flaw, result := range map[string]string{flaw: "FAIL", "none": "PASS"} {
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+strings.ReplaceAll(name, "/", "$/^")+"$")
			child.Env = append(os.Environ(), variable+"="+flaw)
			if out, _ := child.CombinedOutput(); !strings.Contains(string(out), "--- "+result+": "+name+" ") || strings.Contains(string(out), "panic:") {
				t.Errorf("with the flaw %q, want %s to %s:\n%s", flaw, subtest, result, out)
			}
		}
	}
}
