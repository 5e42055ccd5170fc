package connectortest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// samples has, as Arrow's JSON, values of each type that are easily spoiled.
var samples = []struct {
	of     connector.Type
	values string
}{
	{connector.String, `"", " padded ", "NULL", "007", "a,b\"c'\\d", "two\nlines", "Zoë 日本 🙂", "=1+1"`},
	{connector.Int64, `0, "9007199254740993", "9223372036854775807", "-9223372036854775808"`},
	{connector.Float64, `0.1, 0.30000000000000004, 1e-300, -1.7976931348623157e308`},
	{connector.Decimal(38, 9), `"0", "-0.000000001", "12345678901234567890123456789.123456789"`},
	{connector.Bool, `true, false`},
	{connector.Date, `"1969-12-31", "2024-02-29", "9999-12-31"`},
	{connector.Time, `"00:00:00", "23:59:59.999999"`},
	{connector.Timestamp, `"1969-12-31T23:59:59.999999Z", "2024-03-31T01:30:00Z"`},
	{connector.Timestamp.WithDigits(9), `"2024-03-31T01:30:00.123456789Z"`},
	{connector.Datetime, `"1900-01-01T00:00:00", "2024-03-31T02:30:00.000001"`},
	{connector.Bytes, `"", "AP8KIg=="`},
	{connector.JSON, `"{\"a\":[1,null,\"x\"]}", "12345678901234567890"`},
	{connector.Array(connector.Int64), `[], [1, null, 3]`},
	{connector.Content, `{"connection": "c", "resource": "a/b", "version": "v"}`},
}

// testTypes wants each type to come back as it was written, or be refused by name if
// it is claimed to be unsupported.
func testTypes(s suite) {
	if !s.claims.Tables {
		return
	}
	for _, sample := range samples {
		s.group(sample.of.String(), func(s suite) {
			table := Table{Name: "typed", Columns: connector.Columns{{Name: "id", Type: connector.Int64}, {Name: "value", Type: sample.of}}}
			unsupported := slices.Contains(s.claims.UnsupportedTypes, sample.of)
			// refused tells whether err is a refusal that the claims allow. Any other error ends the test.
			refused := func(err error) bool {
				s.Helper()
				if (unsupported || s.claims.discovered) && errors.Is(err, connector.ErrUnsupported) && strings.Contains(err.Error(), sample.of.String()) {
					return true
				}
				s.must(err)
				return false
			}
			p := &place{suite: s, open: s.backend(s.T, Setup{Tables: []Table{table}})}
			conn, err := p.open()
			if refused(err) {
				return
			}
			p = p.through(conn)
			p.need(table.Name)
			rows := func() array.RecordReader { return p.numbered(table.Columns.Schema(), sample.values+", null") }
			plan, err := p.applier().Preview(p.Context(), p.filling(table.Name, rows()))
			if refused(err) {
				return
			} else if unsupported {
				p.Fatal("the type is among UnsupportedTypes, but Preview accepts it")
			}
			p.apply(plan)

			reader, err := p.another().begin(connector.RunOptions{}).Read(p.Context(), connector.Scan{Source: table.Name})
			p.must(err)
			arrived, written := reader.Schema().Field(1).Type, sample.of.Arrow()
			got := p.cells(reader)
			wantEqual(p, "the values", got, p.cells(rows()))
			if !arrow.TypeEqual(arrived, written) {
				p.Errorf("the type is %v, want %v", arrived, written)
			}
		})
	}
}

// numbered returns a row for each of values, after its position.
func (p *place) numbered(schema *arrow.Schema, values string) array.RecordReader {
	column := arrowtest.FromJSON(p.T, schema.Field(1).Type, "["+values+"]")
	positions := make([]string, column.Len())
	for i := range positions {
		positions[i] = fmt.Sprint(i)
	}
	ids := arrowtest.FromJSON(p.T, schema.Field(0).Type, "["+strings.Join(positions, ",")+"]")
	batch := array.NewRecordBatch(schema, []arrow.Array{ids, column}, int64(column.Len()))
	defer batch.Release()
	return arrowtest.Reader(p.T, schema, batch)
}

func (p *place) cells(reader array.RecordReader) []string {
	p.Helper()
	rows, err := arrowtest.Rows(reader)
	p.must(err)
	slices.Sort(rows)
	return rows
}
