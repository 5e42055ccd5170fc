package lines_test

import (
	"errors"
	"os"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

func TestAlterRewritesTheCellsAsTheyAreWritten(t *testing.T) {
	f := newFixture(t, "t.fixed", "id    gone  price \n1     x     1.10  \n2     y           \n")
	f.must(f.do(effects.AlterTable{
		Table: "t", Drop: []string{"gone"}, Rename: map[string]string{"price": "code"},
		Widen: connector.Columns{{Name: "price", Type: connector.String}, {Name: "id", Type: connector.Decimal(3, 0)}},
		Add:   connector.Columns{{Name: "on", Type: connector.Date}},
	}))
	const want = "id    code  on    \n1     1.10        \n2                 \n"
	if got, err := os.ReadFile(f.path); string(got) != want || err != nil {
		t.Errorf("the file is %q, %v; want %q", got, err, want)
	}
	f.want("[1:1.10 2:NULL]")
}

func TestAlterOfACompressedFile(t *testing.T) {
	f := newFixture(t, "t.fixed.gz", "")
	f.must(f.do(effects.StoreRows{Table: "t", Rows: connector.FromSlice([]struct{ ID, Name int64 }{{1, 7}})}))
	f.must(f.do(effects.AlterTable{Table: "t", Rename: map[string]string{"name": "code"}, Widen: connector.Columns{{Name: "name", Type: connector.String}}}))
	f.want("[1:7]")
}

func TestAlterRefusesToLoseAnything(t *testing.T) {
	f := newFixture(t, "t.fixed", "id    code  \n     1a     \n") // The writer would align the number to the left.
	if err := f.do(effects.AlterTable{Table: "t", Drop: []string{"code"}}); !errors.Is(err, connector.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
	f = newFixture(t, "t.fixed", "id    code  \n1000  a     \n")
	if err := f.do(effects.AlterTable{Table: "t", Widen: connector.Columns{{Name: "id", Type: connector.Decimal(3, 0)}}}); err == nil {
		t.Error("1000 has become a decimal(3,0)")
	}
}
