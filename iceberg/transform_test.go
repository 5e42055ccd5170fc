package iceberg

import (
	"context"
	"encoding/base64"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/testing/arrowtest"
	"github.com/berthdata/berth/internal/text/render"
)

// The hashes and the truncations are the specification's own examples.
func TestTransforms(t *testing.T) {
	hashed := func(hash int32) string { return fmt.Sprint(int64(hash&math.MaxInt32) % math.MaxInt32) }
	const bucket = "bucket[2147483647]"
	for _, c := range [][4]string{
		{bucket, "int", "34", hashed(2017239379)},
		{bucket, "long", "34", hashed(2017239379)},
		{bucket, "decimal(9,2)", "14.20", hashed(-500754589)},
		{bucket, "date", "2017-11-16", hashed(-653330422)},
		{bucket, "time", "22:31:08", hashed(-662762989)},
		{bucket, "timestamp", "2017-11-16T22:31:08", hashed(-2047944441)},
		{bucket, "timestamptz", "2017-11-16T14:31:08.000001-08:00", hashed(-1207196810)},
		{bucket, "timestamp_ns", "2017-11-16T22:31:08.000001001", hashed(-1207196810)},
		{bucket, "string", "iceberg", hashed(1210000089)},
		{bucket, "uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", hashed(1488055340)},
		{bucket, "binary", "\x00\x01\x02\x03", hashed(-188683207)},
		{"truncate[10]", "int", "-1", "-10"},
		{"truncate[50]", "decimal(9,2)", "10.65", "10.50"},
		{"truncate[3]", "string", "żółw", "żół"},
		{"year", "date", "1969-12-31", "-1"},
		{"month", "timestamp", "1971-02-01T00:00:00", "13"},
		{"day", "timestamptz", "1969-12-31T23:59:59.999999Z", "1969-12-31"},
		{"hour", "timestamptz", "1969-12-31T23:59:59Z", "-1"},
	} {
		source := parsePrimitiveType(c[1])
		by := newPartitionField(1, 1000, "p", must(ice.ParseTransform(c[0])))
		by.bind(source)
		cell, _ := newPrimitiveCellReader(must(parseValue(source, c[2])))(nil, 0)
		result := decodeLiteral(by.resultType, newCellTransform(by)(cell))
		if got := string(must(render.Text(literalArray(by.resultType, result)))(nil, 0)); got != c[3] {
			t.Errorf("%s of the %s %q is %s, want %s", c[0], c[1], c[2], got, c[3])
		}
	}
}

// primitiveTypeNames has every kind of primitive type of format version 2.
var primitiveTypeNames = []string{
	"boolean", "int", "long", "float", "double", "decimal(7,2)", "decimal(30,4)", "date", "time", "timestamp", "timestamptz", "string", "uuid", "binary", "fixed[3]",
}

// Whatever the partitions and statistics skip, each value is found again.
func TestSkippingLosesNoRow(t *testing.T) {
	for seed, name := range primitiveTypeNames {
		for _, term := range []string{"v", "bucket(4, v)", "truncate(3, v)", "year(v)", "month(v)", "day(v)", "hour(v)", "bucket(1, n)"} {
			m, r := newFixture(t), arrowtest.New(t, seed)
			schema := fields("v", name, "n", "int")
			columns := []field{{ID: 1, Name: "v", Type: parsePrimitiveType(name)}, {ID: 2, Name: "n", Type: parsePrimitiveType("int")}}
			if _, err := parsePartitionTerm(term, columns); err != nil {
				continue
			}
			batches := []arrow.RecordBatch{r.Batch(schema, 12), r.Batch(schema, 12)}
			rows := arrowtest.Reader(t, schema, batches...)
			m.create(rows, term)
			rows.Release()
			whole := formats.FromBatches(schema, replay(batches))
			for _, where := range filtersOf(batches[0].Column(0)) {
				scan := connector.Scan{Native: true, Where: where}
				want := sortedRows(t, whole, scan)
				if got := sortedRows(t, m.table().WithView(formats.View{Where: where}), scan); !slices.Equal(got, want) {
					t.Fatalf("%s by %s, where %s: got %q, want %q", name, term, where, got, want)
				}
			}
		}
	}
}

func replay(batches []arrow.RecordBatch) formats.Producer {
	return func(context.Context, formats.Request) iter.Seq2[arrow.RecordBatch, error] {
		return func(yield func(arrow.RecordBatch, error) bool) {
			for _, batch := range batches {
				if batch.Retain(); !yield(batch, nil) {
					return
				}
			}
		}
	}
}

func sortedRows(t *testing.T, table formats.Table, scan connector.Scan) []string {
	return slices.Sorted(slices.Values(must(arrowtest.Rows(must(formats.Read(t.Context(), table, scan, connector.RunOptions{}, connector.Origin{}))))))
}

// filtersOf compares the column v with each value of arr.
func filtersOf(arr arrow.Array) []connector.Filter {
	filters, text := []connector.Filter{nil, connector.IsNull("v"), connector.IsNotNull("v")}, must(render.Text(arr))
	for row := range arr.Len() {
		if arr.IsNull(row) {
			continue
		}
		literal := connector.Literal{Kind: must(connector.TypeOf(arr.DataType())).Kind(), Text: string(text(nil, row))}
		switch literal.Kind {
		case connector.KindInt64:
			literal.Kind = connector.KindDecimal
		case connector.KindFloat64:
			literal = connector.LiteralOf(must(strconv.ParseFloat(literal.Text, 64)))
		case connector.KindDatetime:
			literal.Kind = connector.KindTimestamp
		case connector.KindBytes:
			literal.Text = string(must(base64.StdEncoding.DecodeString(literal.Text)))
		}
		filters = append(filters, connector.Eq("v", literal), connector.Comparison{Column: "v", Op: connector.Op(1 + row%6), Value: literal})
	}
	return filters
}

func TestPartitionsAloneSkipManifestsAndFiles(t *testing.T) {
	for term, where := range map[string]string{
		"at": "at = '2024-03-01 10:00:00'", "day(at)": "at >= '2024-03-01' AND at < '2024-03-02'", "year(at)": "at < '2025-01-01'",
		"truncate(10, id)": "id < 10", "truncate(1, name)": "name = 'ann'", "bucket(64, id)": "id IN (1, 1) OR id = 1", "bucket(64, name)": "name = 'ann'",
	} {
		m := newFixture(t)
		m.create(m.rows(fields("id", "long", "name", "string", "at", "timestamp"), ""), term)
		for _, row := range []string{`{"id":1,"name":"ann","at":"2024-03-01T10:00:00"}`, `{"id":10,"name":"cy","at":"2025-01-01T00:00:00"}`} {
			m.commit(func(tx *transaction, _ []*scanTask) []*manifestEntry {
				e := must(tx.writeRows(batchesOf(m.rows(arrowSchema(tx.schema.columns), row))))[0]
				return []*manifestEntry{addedCopy(e, withoutMetrics)}
			})
		}
		m.opened.Clear()
		m.read.Store(0)
		rows, stats, err := m.scan(formats.TimeTravel{}, where, "id")
		if len(must(rows, err)) != 1 || stats.FilesRead != 1 || stats.FilesSkipped != 1 || stats.BytesRead != m.read.Load() {
			t.Errorf("by %s: %v, with %+v of %d bytes", term, rows, stats, m.read.Load())
		}
		manifests := 0
		for _, name := range m.names("t/metadata/*.avro") {
			if _, ok := m.opened.Load(name); ok {
				manifests++
			}
		}
		if manifests != 2 && !strings.HasPrefix(term, "bucket") {
			t.Errorf("by %s: opened %d Avro files, want the list and one manifest", term, manifests)
		}
	}
}

func TestNoBoundsAreWrittenThatJavaWouldMisread(t *testing.T) {
	const low, high = `"10000000-0000-0000-0000-000000000000"`, `"f0000000-0000-0000-0000-000000000000"`
	m := newFixture(t)
	m.create(m.rows(fields("part", "uuid", "u", "uuid"), fmt.Sprintf(`{"part":%s,"u":%[1]s},{"part":%[1]s,"u":%s},{"part":%[2]s}`, low, high)), "part")
	p := m.plan()
	if lows := p.tasks[0].LowerBoundValues(); len(lows) != 1 || lows[1] == nil || p.manifests[0].Partitions() != nil {
		t.Errorf("the bounds are %v, and the summaries %v", lows, p.manifests[0].Partitions())
	}
	m.want("part = 'f0000000-0000-0000-0000-000000000000'", "x'f0000000000000000000000000000000' | NULL")
}
