package iceberg

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// Each test here shows a case that this package handles itself, and that iceberg-go gets wrong. If
// an upgrade makes one of them report that iceberg-go is fixed, the code that it covers may be replaced.

func reportFixed(t *testing.T, fixed bool) {
	t.Helper()
	if fixed {
		t.Error("iceberg-go now handles this case")
	}
}

// libraryManifestWriter returns iceberg-go's writer for the table's current schema and spec.
func (m *fixture) libraryManifestWriter(out io.Writer, content ice.ManifestContent) (*ice.ManifestWriter, error) {
	table := m.table()
	var fields []ice.PartitionField
	for _, f := range table.meta.defaultPartitionFields() {
		fields = append(fields, f.PartitionField)
	}
	return ice.NewManifestWriter(2, out, ice.NewPartitionSpec(fields...), table.schema.Schema, 1, ice.WithManifestWriterContent(content))
}

// readWithLibrary reads a manifest with iceberg-go alone.
func (m *fixture) readWithLibrary(manifest ice.ManifestFile) ([]ice.ManifestEntry, error) {
	return ice.ReadManifest(manifest, bytes.NewReader(m.files[m.pathOf(manifest.FilePath())]), false)
}

// editAvro changes the header or the blocks of a manifest or a manifest list.
func (m *fixture) editAvro(location string, edit func(*avroContainer)) {
	name := m.pathOf(location)
	file := must(unpackAvro(m.files[name], math.MaxInt32))
	edit(&file)
	m.files[name] = file.pack(avroDeflate)
}

func TestSpecsThatTheLibraryCannotWrite(t *testing.T) {
	for _, c := range [][3]string{{"b", "decimal(20,1)", "-2.5"}, {"b", "decimal(4,1)", "-2.5"}, {"order date", "int", "7"}} {
		name, typ, value := c[0], c[1], c[2]
		m := newFixture(t)
		m.create(m.rows(fields("a", "decimal(4,1)", name, typ), `{"a":1.5,"`+name+`":`+value+`}`), "a", name)
		m.want("a = 1.5", "1.5 | "+value)
		_, err := m.libraryManifestWriter(io.Discard, ice.ManifestContentData)
		reportFixed(t, err == nil)
	}
}

func TestARewrittenManifestKeepsTheReferencedDataFile(t *testing.T) {
	m := twoCommits(t)
	m.commit(func(tx *transaction, data []*scanTask) []*manifestEntry {
		return m.deleteFile(tx, data[0], ice.PositionalDeleteSchema.Fields(), `{"file_path":"`+data[0].FilePath()+`","pos":0}`, func(f *editedFile) {
			f.content, f.referenced = ice.EntryContentPosDeletes, data[0].FilePath()
		})
	})
	m.deletePositions(1, 0)
	m.mergeManifests()
	plan := m.plan()
	deletes := plan.deleteFiles[0]
	if deletes.status != ice.EntryStatusEXISTING || valueOr(deletes.ReferencedDataFile(), "") != plan.tasks[0].FilePath() {
		t.Errorf("the entry has the status %d, and refers to %v", deletes.status, deletes.ReferencedDataFile())
	}

	manifest := plan.manifests[slices.IndexFunc(plan.manifests, func(m ice.ManifestFile) bool { return !isDataManifest(m) })]
	var rewritten bytes.Buffer
	w := must(m.libraryManifestWriter(&rewritten, ice.ManifestContentDeletes))
	must(0, w.Existing(must(m.readWithLibrary(manifest))[0]))
	must(0, w.Close())
	reportFixed(t, must(ice.ReadManifest(manifest, &rewritten, false))[0].DataFile().ReferencedDataFile() != nil)
}

func TestManifestFieldsAreFoundByID(t *testing.T) {
	m := twoCommits(t)
	m.deleteEqual(0, `{"id":0}`, 1)
	m.mergeManifests()
	manifest := m.plan().manifests[0]
	m.editAvro(manifest.FilePath(), func(c *avroContainer) {
		c.header[avroSchemaKey] = bytes.Replace(c.header[avroSchemaKey], []byte(`"sequence_number"`), []byte(`"data_sequence_number"`), 1)
	})
	m.editAvro(m.table().snapshot.ManifestList, func(c *avroContainer) {
		c.header[avroSchemaKey] = []byte(strings.NewReplacer(`"manifest_path"`, `"path"`, `"r508"`, `"summary"`).Replace(string(c.header[avroSchemaKey])))
	})
	m.want("", "1")
	_, err := m.readWithLibrary(manifest)
	reportFixed(t, err == nil)
}

func TestUnknownManifestFieldsAreSkipped(t *testing.T) {
	for seed, name := range primitiveTypeNames {
		m, columns := newFixture(t), fields("v", name, "f", "double")
		rows := arrowtest.Reader(t, columns, arrowtest.New(t, seed).Batch(columns, 20))
		m.create(rows, "v")
		rows.Release()
		want, manifest := m.describeEntries(), m.plan().manifests[0]
		m.editAvro(manifest.FilePath(), func(c *avroContainer) {
			c.header[avroSchemaKey] = []byte(strings.NewReplacer(`"sort_order_id"`, `"future"`, `"field-id":140`, `"field-id":999`).Replace(string(c.header[avroSchemaKey])))
		})
		arrowtest.EqualRows(t, want, m.describeEntries())
		_, err := m.readWithLibrary(manifest)
		reportFixed(t, err == nil)
	}
}

func TestAManifestOfAVeryWideTableIsRead(t *testing.T) {
	m := twoCommits(t)
	manifest := m.plan().manifests[0]
	m.editAvro(manifest.FilePath(), func(c *avroContainer) {
		c.header["schema"] = append(bytes.Repeat([]byte(" "), 1<<20), c.header["schema"]...)
	})
	m.want("", "0", "1")
	_, err := m.readWithLibrary(manifest)
	reportFixed(t, err == nil)
}

func TestAManifestThatDecompressesBeyondTheLimitIsRefused(t *testing.T) {
	m := twoCommits(t)
	m.editAvro(m.plan().manifests[0].FilePath(), func(c *avroContainer) {
		c.blocks = slices.Repeat([]avroBlock{{count: 1000, records: bytes.Repeat(c.blocks[0].records, 1000)}}, 20)
	})
	folder := m.folder()
	folder.Limits.FooterBytes = 1 << 20
	_, err := must(openTable(t.Context(), folder, formats.TimeTravel{})).newReader(t.Context()).planner.planAll()
	wantError(t, err, connector.ErrLimit, "footer_bytes")
}

func TestSchemasThatTheLibraryMisreads(t *testing.T) {
	const withDefault = `{"type":"struct","fields":[{"id":1,"name":"n","required":false,"type":"long","initial-default":9007199254740993}]}`
	const withNewType = `{"type":"struct","fields":[{"id":1,"name":"n","required":false,"type":"interval"}]}`
	var ours schema
	var theirs ice.Schema
	for text, want := range map[string]string{withDefault: "9007199254740993", withNewType: `"interval"`} {
		if err := json.Unmarshal([]byte(text), &ours); err != nil || !bytes.Contains(toJSON(&ours), []byte(want)) {
			t.Errorf("%s becomes %s, %v", text, toJSON(&ours), err)
		}
		reportFixed(t, json.Unmarshal([]byte(text), &theirs) == nil && bytes.Contains(toJSON(&theirs), []byte(want)))
	}
	if err := json.Unmarshal([]byte(`{"fields":[{"id":1,"name":"a","type":"int"},{"id":1,"name":"b","type":"int"}]}`), &ours); err == nil {
		t.Error("a field ID is used twice, and there is no error")
	}
}

func TestTheFieldsOfAMapValueHaveShortNames(t *testing.T) {
	value := &ice.StructType{FieldList: []field{{ID: 4, Name: "x", Type: ice.Int32Type{}}}}
	s := newSchema(0, nil, []field{{ID: 1, Name: "m", Type: &ice.MapType{KeyID: 2, KeyType: ice.StringType{}, ValueID: 3, ValueType: value}}})
	if names, _ := indexNames(s.columns); names["m.x"] != 4 {
		t.Errorf("the names are %v", names)
	}
	reportFixed(t, must(ice.IndexByName(s.Schema))["m.x"] == 4)
}

func TestANewFieldLeavesItsNameWithADroppedOne(t *testing.T) {
	mapping := ice.NameMapping{{FieldID: new(1), Names: []string{"a"}}}
	added := []field{{ID: 2, Name: "a", Type: ice.Int32Type{}}}
	keepsName := func(mapping ice.NameMapping) bool { return *mappedField(mapping, "a").FieldID == 1 }
	if got := mapNewFields(mapping, added, 1); !keepsName(got) {
		t.Errorf("the mapping is %v", got)
	}
	reportFixed(t, keepsName(must(ice.UpdateNameMapping(mapping, nil, map[int][]field{-1: added}))))
}

func TestBoundsThatTheLibraryMisreads(t *testing.T) {
	for _, c := range []struct {
		typ  string
		data []byte
		want ice.Literal
	}{
		{"long", encodeLiteral(ice.Int32Literal(-7)), ice.Int64Literal(-7)},
		{"double", encodeLiteral(ice.Float32Literal(0.5)), ice.Float64Literal(0.5)},
		{"decimal(9,2)", []byte{}, nil},
		{"fixed[3]", []byte{1}, nil},
	} {
		typ := parsePrimitiveType(c.typ)
		if got := decodeLiteral(typ, c.data); got != c.want {
			t.Errorf("%x as %s is %v, want %v", c.data, c.typ, got, c.want)
		}
		_, err := ice.LiteralFromBytes(typ, c.data)
		reportFixed(t, (err == nil) == (c.want != nil))
	}
	if got := decodeLiteral(parsePrimitiveType("decimal(38,0)"), bytes.Repeat([]byte{1}, 17)); got != nil {
		t.Errorf("a decimal of 17 bytes is %v", got)
	}
	negativeZero := ice.Float64Literal(math.Copysign(0, -1))
	if compareLiterals(negativeZero, ice.Float64Literal(0)) >= 0 {
		t.Error("-0 is not below 0")
	}
	reportFixed(t, negativeZero.Comparator()(negativeZero.Value(), 0) < 0)
}

func TestAnIntIsTruncatedToALargeWidth(t *testing.T) {
	const width, value = 2_000_000_000, 1_000_000_000
	if got := cellInt(truncateTransform(ice.Int32Type{}, width)(appendIntCell(nil, value))); got != 0 {
		t.Errorf("got %d", got)
	}
	theirs := ice.TruncateTransform{Width: width}.Apply(ice.Optional[ice.Literal]{Valid: true, Val: ice.Int32Literal(value)})
	reportFixed(t, theirs.Val == ice.Int32Literal(0))
}

func TestCellTransformsAgreeWithTheLibrary(t *testing.T) {
	for seed, name := range append([]string{"timestamp_ns", "timestamptz_ns"}, primitiveTypeNames...) {
		source := parsePrimitiveType(name)
		values := arrowtest.New(t, seed).Batch(fields("v", name), 200).Column(0)
		read := newCellReader(fieldPath{{Type: source}}, values)
		for _, text := range []string{"identity", "bucket[1000]", "truncate[3]", "year", "month", "day", "hour"} {
			f := newPartitionField(1, 1000, "p", must(ice.ParseTransform(text)))
			if f.bind(source); !f.isBound() {
				continue
			}
			for row := range values.Len() {
				cell, valid := read([]byte{}, row)
				if !valid {
					continue
				}
				value := decodeLiteral(source, slices.Clone(cell))
				want := f.Transform.Apply(ice.Optional[ice.Literal]{Valid: true, Val: value}).Val
				if got := decodeLiteral(f.resultType, newCellTransform(f)(cell)); !bytes.Equal(encodeLiteral(got), encodeLiteral(want)) {
					t.Errorf("%s of the %s %v is %v, and in iceberg-go %v", text, name, value, got, want)
				}
			}
		}
	}
}

// BenchmarkTransforms compares the cost per row of a cellTransform with that of ice.Transform.Apply.
func BenchmarkTransforms(b *testing.B) {
	for _, c := range []struct {
		transform string
		source    ice.Type
		literal   func(int64) ice.Literal
	}{
		{"day", ice.TimestampType{}, func(n int64) ice.Literal { return ice.TimestampLiteral(n) }},
		{"bucket[16]", ice.Int64Type{}, func(n int64) ice.Literal { return ice.Int64Literal(n) }},
		{"truncate[100]", ice.Int64Type{}, func(n int64) ice.Literal { return ice.Int64Literal(n) }},
	} {
		f := newPartitionField(1, 1000, "p", must(ice.ParseTransform(c.transform)))
		f.bind(c.source)
		const start = 1_700_000_000_000_000
		b.Run(c.transform+"/cells", func(b *testing.B) {
			transform, cell := newCellTransform(f), []byte{}
			for n := int64(start); b.Loop(); n++ {
				cell = transform(appendIntCell(cell[:0], n))
			}
		})
		b.Run(c.transform+"/literals", func(b *testing.B) {
			for n := int64(start); b.Loop(); n++ {
				f.Transform.Apply(ice.Optional[ice.Literal]{Valid: true, Val: c.literal(n)})
			}
		})
	}
}
