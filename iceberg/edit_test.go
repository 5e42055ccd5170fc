package iceberg

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/fanout"
	"github.com/berthdata/berth/internal/runtime/pool"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// The search skips row groups and reads one column, so its batches are not those of the copy.
func TestUpdatesFindTheirRowsAmongDeletedOnes(t *testing.T) {
	m := newFixture(t)
	m.createNumbers(300_000)
	m.deletePositions(0, 5, 200_000, 200_002)
	var sampled []string
	result := must(m.table().Edit(t.Context(), m.target(), formats.Edit{
		Request: formats.Request{Fields: []int{0}, Allocator: pool.Allocator, MayMatch: func(parts int, _ func(int) formats.Bounds) []bool {
			return append([]bool{parts < 3}, true, true)[:parts] // All but the first of the three row groups.
		}},
		Match: func(batch arrow.RecordBatch) (change formats.Change, _ error) {
			var negated []string
			for row, id := range batch.Column(0).(*array.Int64).Int64Values() {
				if id >= 200_000 && id <= 200_003 || id == 299_999 {
					change.Rows, negated = append(change.Rows, int32(row)), append(negated, fmt.Sprintf(`{"id":%d}`, -id))
				}
			}
			change.NewValues, _, _ = array.RecordFromJSON(arrowtest.Allocator(t), batch.Schema(), strings.NewReader("["+strings.Join(negated, ",")+"]"))
			return change, nil
		},
		Sample: func(rows arrow.RecordBatch) { sampled = append(sampled, arrowtest.Cells(rows.Column(0))...) },
	}))
	arrowtest.EqualRows(t, []string{"200001", "200003", "299999"}, sampled)
	m.want("id < 0 OR id IN (4, 5) OR id BETWEEN 199999 AND 200004", "4", "199999", "-200001", "-200003", "200004", "-299999")
	if result.Rows != 299_997 || len(result.Changed) != 1 || result.Changed[0].Updated != 3 {
		t.Errorf("the result is %+v", result)
	}
}

func TestRowsBeyondWhatCanWaitReachTheirPartitions(t *testing.T) {
	type row struct {
		ID, Part int64
		Text     string
	}
	m, text := newFixture(t), strings.Repeat("x", 1000)
	rows := make([]row, 2*fanout.HeldBytes/len(text))
	for i := range rows {
		rows[i] = row{int64(i), int64(i % 3), text}
	}
	reader := connector.FromSlice(rows)
	defer reader.Release()
	m.create(reader, "part")
	for part := range 3 {
		var want []string
		for i := part; i < len(rows); i += 3 {
			want = append(want, fmt.Sprint(i))
		}
		got, _, err := m.scan(formats.TimeTravel{}, fmt.Sprint("part = ", part), "id")
		arrowtest.EqualRows(t, want, must(got, err))
	}
	if files := m.names("t/data/*"); len(files) <= 3 {
		t.Errorf("all rows waited: the files are %q", files)
	}
}

func TestWhatIcebergCannotHoldIsRefused(t *testing.T) {
	for _, c := range []struct {
		schema    *arrow.Schema
		rows      string
		partition []string
		kind      error
	}{
		{fields("a", "timestamp_ns"), `{"a":"2024-01-01T00:00:00.000000001"}`, nil, connector.ErrInvalid},
		{fields("a", connector.Decimal(39, 0).Arrow()), "", nil, connector.ErrUnsupported},
		{fields("a", "int", "a", "int"), "", nil, connector.ErrInvalid},
		{fields("a", "int"), "", []string{"b"}, connector.ErrInvalid},
		{fields("a", "int"), "", []string{"a", "a"}, connector.ErrInvalid},
		{fields("a", "int"), "", []string{"day(a)"}, connector.ErrInvalid},
		{fields("a", "int"), "", []string{"bucket(0, a)"}, connector.ErrInvalid},
		{fields("a", "date", "a_day", "int"), "", []string{"day(a)"}, connector.ErrInvalid},
		{fields("a", "decimal(2,0)"), `{"a":"-1"}`, []string{"truncate(1000, a)"}, connector.ErrInvalid},
	} {
		m := newFixture(t)
		_, err := newTable(m.folder()).Replace(t.Context(), m.target(), m.rows(c.schema, c.rows), c.partition)
		if !errors.Is(err, c.kind) || len(m.files) > 0 {
			t.Errorf("%v by %q gives %v", c.schema, c.partition, err)
		}
	}
}
