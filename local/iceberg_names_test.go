package local_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

func TestIcebergPreviewRefusesAColumnNamedAsAPartitionField(t *testing.T) {
	l := newLake(t, t.TempDir(), "day(at)")
	type event struct {
		ID int64
		At time.Time `berth:"at,date"`
	}
	type wider struct {
		ID    int64
		AtDay string `berth:"at_day"`
	}
	l.do(effects.StoreRows{Table: "events", Rows: connector.FromSlice([]event{{ID: 1}})})
	_, err := l.Preview(t.Context(), effects.ReplaceRows{Table: "events", Evolve: true, Rows: connector.FromSlice([]wider{{2, "Friday"}})})
	if !errors.Is(err, connector.ErrInvalid) || !strings.Contains(err.Error(), `"at_day"`) {
		t.Errorf("got %v", err)
	}
}

func TestPyicebergReadsAVoidedPartitionField(t *testing.T) {
	t.Parallel()
	l := newLake(t, t.TempDir())
	l.do(effects.CreateTable{Table: "t", Format: "iceberg", Rows: storeEvents(1, 2).Rows, Partition: []string{"kind", "id"}})
	l.do(effects.CreateTable{Table: "t", Replace: true, Rows: connector.FromSlice([]struct{ ID int64 }{{3}})})
	checkWithPyiceberg(t, l.Root(), []icebergCheck{{"t/metadata/v2.metadata.json", "id > 1", []string{"3"}}})
}
