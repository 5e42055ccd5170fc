package effects_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

type customEffect struct{}

func (customEffect) Kind() string { return "custom" }

func TestValidate(t *testing.T) {
	rows := func() array.RecordReader {
		reader := connector.FromSlice([]struct{ ID, Score int64 }{{1, 2}})
		t.Cleanup(reader.Release)
		return reader
	}
	started := rows()
	started.Next()
	type (
		and = connector.Conjunction
		or  = connector.Disjunction
		not = connector.Negation
	)
	one, id := connector.Eq("id", 1), []string{"id"}

	for _, valid := range []effects.Effect{
		customEffect{},
		effects.DeleteFile{},
		effects.AppendRows{Rows: rows()},
		effects.DeleteRows{Keys: rows()},
		effects.DeleteRows{Where: or{}},
		effects.DeleteRows{Where: not{Operand: and{}}},
		effects.DeleteRows{Where: and{one, and{}}},
		effects.ReplaceRows{All: true},
		effects.ReplaceRows{Rows: rows(), Key: id, Edits: []effects.RowEdit{{Rows: rows(), Match: id}}},
		effects.WriteFile{Rows: rows(), Format: "csv"},
		effects.WriteFile{Ref: connector.ContentRef{Resource: "a"}},
	} {
		if err := effects.Validate(valid); err != nil {
			t.Errorf("%+v: %v", valid, err)
		}
	}

	for want, invalid := range map[string][]effects.Effect{
		"no rows":             {effects.StoreRows{}, effects.CreateTable{}, effects.UpsertRows{}, &effects.AppendRows{}},
		"already read":        {effects.DeleteRows{Keys: started}, effects.WriteFile{Rows: started}, effects.ReplaceRows{Rows: started}},
		"exactly one of Keys": {effects.DeleteRows{}, effects.DeleteRows{Keys: rows(), Where: one}},
		"empty or has a nil term": {
			effects.DeleteRows{Where: and{}}, effects.DeleteRows{Where: not{Operand: or{}}}, effects.DeleteRows{Where: or{or{}, and{}}},
			effects.DeleteRows{Where: or{one, nil}}, effects.ReplaceRows{Where: not{}},
		},
		"All or Where":        {effects.ReplaceRows{All: true, Where: one}},
		"Key or Match":        {effects.ReplaceRows{Key: id, Match: id}},
		"none for Edits":      {effects.ReplaceRows{All: true, Edits: []effects.RowEdit{{}}}},
		"an edit needs rows":  {effects.ReplaceRows{Edits: []effects.RowEdit{{}}}},
		"either delete rows":  {effects.ReplaceRows{Edits: []effects.RowEdit{{Rows: rows(), Match: id, Delete: true}}}},
		`lack the column "x"`: {effects.ReplaceRows{Rows: rows(), Key: []string{"x"}}},
		"exactly one of":      {effects.WriteFile{}, effects.WriteFile{Rows: rows(), Content: strings.NewReader("")}},
		"only with Rows":      {effects.WriteFile{Content: strings.NewReader(""), Format: "csv"}},
		"cannot keep -1":      {effects.ExpireSnapshots{Keep: -1}, effects.MaintainTable{Keep: -1}},
	} {
		for _, effect := range invalid {
			if err := effects.Validate(effect); !errors.Is(err, connector.ErrInvalid) || !strings.Contains(err.Error(), want) {
				t.Errorf("%+v: got %v, want %q", effect, err, want)
			}
		}
	}
}
