package connectortest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// A typeSample has values of one type that storage systems tend to alter.
type typeSample struct {
	typ    connector.Type
	values string // the elements of a JSON array, as Arrow parses them
}

var typeSamples = []typeSample{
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

const typesRule = "Every value must read back exactly as it was written, with the same type. A type in Capabilities.UnsupportedTypes " +
	"must instead be refused, on opening or at Preview, with ErrUnsupported and the name of the type."

func testTypes(s suite) {
	if !s.claims.Tables {
		return
	}
	for _, sample := range typeSamples {
		s.run(sample.typ.String(), func(s suite) { checkRoundTrip(s, sample) })
	}
}

func checkRoundTrip(s suite, sample typeSample) {
	table := Table{Name: "typed", Columns: connector.Columns{{Name: "id", Type: connector.Int64}, {Name: "value", Type: sample.typ}}}
	claimedUnsupported := slices.Contains(s.claims.UnsupportedTypes, sample.typ)
	isAllowedRefusal := func(err error) bool {
		mayRefuse := claimedUnsupported || s.claims.discovered
		return mayRefuse && errors.Is(err, connector.ErrUnsupported) && strings.Contains(err.Error(), sample.typ.String())
	}

	open := s.newStorage(Setup{Tables: []Table{table}})
	conn, err := open()
	if isAllowedRefusal(err) {
		return
	}
	must(s.T, "opening a connection with a column of this type", err)
	f := newFixture(s.T, s.claims, open, conn)
	f.sources.require(table.Name)

	schema := table.Columns.Schema()
	plan, err := f.write.tryPreview(f.write.fillEffect(table.Name, sample.rows(f, schema)))
	if isAllowedRefusal(err) {
		return
	}
	must(f, "previewing rows with a column of this type", err)
	if claimedUnsupported {
		f.Fatal("the type is in Capabilities.UnsupportedTypes, but Preview accepts it")
	}
	f.write.apply(plan)

	rows, err := f.otherConnection().read.begin().Read(f.Context(), connector.Scan{Source: table.Name})
	must(f, "Read", err)
	gotType, wantType := rows.Schema().Field(1).Type, sample.typ.Arrow()
	wantEqual(f, "the values that were read back", sortedText(f, rows), sortedText(f, sample.rows(f, schema)))
	if !arrow.TypeEqual(gotType, wantType) {
		f.Errorf("the column was read back with the Arrow type %v, want %v", gotType, wantType)
	}
}

// rows returns a row for each value and one for NULL. The first column numbers the rows.
func (s typeSample) rows(t testing.TB, schema *arrow.Schema) array.RecordReader {
	values := arrowtest.FromJSON(t, schema.Field(1).Type, "["+s.values+", null]")
	numbers := make([]string, values.Len())
	for i := range numbers {
		numbers[i] = fmt.Sprint(i)
	}
	ids := arrowtest.FromJSON(t, schema.Field(0).Type, "["+strings.Join(numbers, ",")+"]")
	batch := array.NewRecordBatch(schema, []arrow.Array{ids, values}, int64(values.Len()))
	defer batch.Release()
	return arrowtest.Reader(t, schema, batch)
}

// sortedText reads and releases rows, and returns the text of each, sorted.
func sortedText(t testing.TB, rows array.RecordReader) []string {
	t.Helper()
	lines, err := arrowtest.Rows(rows)
	must(t, "reading the batches", err)
	slices.Sort(lines)
	return lines
}
