package plans

import (
	"slices"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

func TestReverseColumnChanges(t *testing.T) {
	type changes = []effects.ColumnChange
	number, text := connector.Int64, connector.String
	rename := func(from, to string) effects.ColumnChange {
		return effects.ColumnChange{Name: to, RenamedFrom: from, From: number, To: number}
	}
	for name, c := range map[string]struct {
		steps []changes
		want  changes
	}{
		"swap":         {[]changes{{rename("a", "b"), rename("b", "a")}}, changes{rename("b", "a"), rename("a", "b")}},
		"rename twice": {[]changes{{rename("a", "b")}, {rename("b", "c")}}, changes{rename("c", "a")}},
		"rename back":  {[]changes{{rename("a", "b")}, {rename("b", "a")}}, nil},
		"rename and widen": {
			[]changes{{rename("a", "b")}, {{Name: "b", From: number, To: text}}},
			changes{{Name: "a", RenamedFrom: "b", From: text, To: number}},
		},
		"rename and drop": {[]changes{{rename("a", "b")}, {{Name: "b", From: number}}}, changes{{Name: "a", To: number}}},
		"add and rename":  {[]changes{{{Name: "a", To: number}}, {rename("a", "b")}}, changes{{Name: "b", From: number}}},
		"add and drop":    {[]changes{{{Name: "a", To: number}}, {{Name: "a", From: number}}}, nil},
		"reuse a name": {
			[]changes{{{Name: "a", To: text}, {Name: "a", From: number}}},
			changes{{Name: "a", From: text}, {Name: "a", To: number}},
		},
	} {
		if got := ReverseColumnChanges(c.steps); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
