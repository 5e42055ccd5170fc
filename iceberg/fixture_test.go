package iceberg

import (
	"bytes"
	"context"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	ice "github.com/apache/iceberg-go"
	"github.com/bmatcuk/doublestar/v4"
	"go.uber.org/goleak"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A fixture is a connector.Store in memory, with the table "t".
type fixture struct {
	*testing.T
	files map[string][]byte

	open, read atomic.Int64
	opened     sync.Map
}

func newFixture(t *testing.T) *fixture {
	m := &fixture{T: t, files: map[string][]byte{}}
	t.Cleanup(func() {
		if n := m.open.Load(); n != 0 {
			t.Errorf("%d files are left open", n)
		}
	})
	return m
}

func (m *fixture) List(_ context.Context, glob string) iter.Seq2[connector.Entry, error] {
	return func(yield func(connector.Entry, error) bool) {
		for _, name := range m.names(glob) {
			if !yield(connector.Entry{Path: name}, nil) {
				return
			}
		}
	}
}

func (m *fixture) names(glob string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.files)), func(name string) bool { return !must(doublestar.Match(glob, name)) })
}

func (m *fixture) Stat(context.Context, string) (connector.Entry, error) {
	return connector.Entry{}, connector.ErrUnsupported
}

func (m *fixture) Open(_ context.Context, name, _ string) (connector.Object, error) {
	data, ok := m.files[name]
	if !ok {
		return nil, connector.Errorf(connector.ErrNotFound, "%s does not exist", name)
	}
	m.open.Add(1)
	m.opened.Store(name, true)
	return fixtureObject{bytes.NewReader(data), m}, nil
}

type fixtureObject struct {
	*bytes.Reader
	m *fixture
}

func (o fixtureObject) ReadAt(p []byte, off int64) (int, error) {
	n, err := o.Reader.ReadAt(p, off)
	o.m.read.Add(int64(n))
	return n, err
}

func (o fixtureObject) Close() error { o.m.open.Add(-1); return nil }

// A fixtureStage holds its files back until the commit, so that no reader sees the map change.
type fixtureStage struct {
	m     *fixture
	files map[string]*bytes.Buffer
}

type buffer struct{ *bytes.Buffer }

func (buffer) Close() error { return nil }

func (s fixtureStage) Create(name string) (io.WriteCloser, error) {
	s.files[name] = new(bytes.Buffer)
	return buffer{s.files[name]}, nil
}

func (s fixtureStage) Commit(name string, data []byte) error {
	for name, b := range s.files {
		s.m.files[name] = b.Bytes()
	}
	return s.Hint(name, data)
}

func (s fixtureStage) Hint(name string, data []byte) error { s.m.files[name] = data; return nil }
func (s fixtureStage) Retire(name string) error            { delete(s.m.files, name); return nil }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (m *fixture) folder() formats.Directory {
	return formats.Directory{Store: m, Path: "t", Root: "/root"}
}
func (m *fixture) target() formats.Commit {
	return formats.Commit{Stage: fixtureStage{m, map[string]*bytes.Buffer{}}, Effect: "test"}
}
func (m *fixture) table() *table {
	return must(openTable(m.Context(), m.folder(), formats.TimeTravel{}))
}

// rows takes JSON objects, separated by commas.
func (m *fixture) rows(schema *arrow.Schema, objects string) array.RecordReader {
	batch, _, err := array.RecordFromJSON(arrowtest.Allocator(m), schema, strings.NewReader("["+objects+"]"))
	defer must(batch, err).Release()
	rows := arrowtest.Reader(m, schema, batch)
	m.Cleanup(rows.Release)
	return rows
}

func fields(pairs ...any) *arrow.Schema {
	var all []arrow.Field
	for pair := range slices.Chunk(pairs, 2) {
		dt, ok := pair[1].(arrow.DataType)
		if !ok {
			dt = arrowType(parsePrimitiveType(pair[1].(string)))
		}
		all = append(all, arrow.Field{Name: pair[0].(string), Type: dt, Nullable: true})
	}
	return arrow.NewSchema(all, nil)
}

func (m *fixture) create(rows array.RecordReader, partition ...string) {
	must(newTable(m.folder()).Replace(m.Context(), m.target(), rows, partition))
}

func (m *fixture) append(objects string) formats.CommitResult {
	t := m.table()
	return must(t.Edit(m.Context(), m.target(), formats.Edit{Append: func() (array.RecordReader, error) {
		rows := m.rows(arrowSchema(t.schema.columns), objects)
		rows.Retain()
		return rows, nil
	}}))
}

// editMetadata commits metadata with some keys replaced, as another writer would.
func (m *fixture) editMetadata(change func(d jsonObject)) {
	t := m.table()
	change(t.meta.raw)
	m.files[metadataPath(t.folder, fileSystemVersion(t.versions.current.version+1).name)] = t.meta.raw.encode()
}

// evolve makes the current schema one with these fields, in JSON.
func (m *fixture) evolve(fields string) {
	id := toJSON(len(m.table().meta.schemas))
	m.editMetadata(func(d jsonObject) {
		d.appendTo("schemas", []byte(`{"type":"struct","schema-id":`+string(id)+`,"fields":[`+fields+`]}`))
		d["current-schema-id"], d["last-column-id"] = id, toJSON(100)
	})
}

// commit makes a snapshot that adds the entries which build returns.
func (m *fixture) commit(build func(tx *transaction, data []*scanTask) []*manifestEntry) {
	tx := must(newTransaction(m.Context(), m.table(), m.target()))
	p := must(tx.reader.planner.planAll())
	must(tx.commit(snapshotUpdate{operation: "overwrite", parentManifests: p.manifests, added: build(tx, p.tasks)}))
}

// An editedFile is a file with some other attributes, as another writer would record it.
type editedFile struct {
	ice.DataFile
	location, referenced string
	content              ice.ManifestEntryContent
	equalityIDs          []int
	nullCounts           map[int]int64
	lower, upper         map[int][]byte
}

func (f *editedFile) FilePath() string                      { return f.location }
func (f *editedFile) ContentType() ice.ManifestEntryContent { return f.content }
func (f *editedFile) EqualityFieldIDs() []int               { return f.equalityIDs }
func (f *editedFile) NullValueCounts() map[int]int64        { return f.nullCounts }
func (f *editedFile) LowerBoundValues() map[int][]byte      { return f.lower }
func (f *editedFile) UpperBoundValues() map[int][]byte      { return f.upper }

func (f *editedFile) ReferencedDataFile() *string {
	if f.referenced == "" {
		return nil
	}
	return &f.referenced
}

// addedCopy returns an entry that adds an edited copy of the file of e.
func addedCopy(e *manifestEntry, edit func(*editedFile)) *manifestEntry {
	file := &editedFile{
		DataFile: e.DataFile, location: e.FilePath(), content: e.ContentType(), equalityIDs: e.EqualityFieldIDs(),
		nullCounts: e.NullValueCounts(), lower: e.LowerBoundValues(), upper: e.UpperBoundValues(),
	}
	edit(file)
	return &manifestEntry{DataFile: file, spec: e.spec, partition: e.partition, status: ice.EntryStatusADDED}
}

func withoutMetrics(f *editedFile) { f.nullCounts, f.lower, f.upper = nil, nil, nil }

// plan returns all the files of the current snapshot.
func (m *fixture) plan() *scanPlan { return must(m.table().newReader(m.Context()).planner.planAll()) }

// pathOf returns the name in m.files of a location.
func (m *fixture) pathOf(location string) string {
	return must(newPathResolver(m.folder(), m.table().meta.location).resolve(location))
}

// scan returns the rows that pass a filter, which may be empty.
func (m *fixture) scan(options formats.TimeTravel, where string, columns ...string) ([]string, connector.Stats, error) {
	t, err := openTable(m.Context(), m.folder(), options)
	if err != nil {
		return nil, connector.Stats{}, err
	}
	scan := connector.Scan{Columns: columns, Native: true}
	if where != "" {
		scan.Where = must(connector.ParseFilter(where))
	}
	reader, err := formats.Read(m.Context(), t.WithView(formats.View{Where: scan.Where}), scan, connector.RunOptions{Allocator: arrowtest.Allocator(m)}, connector.Origin{})
	if err != nil {
		return nil, connector.Stats{}, err
	}
	rows, err := arrowtest.Rows(reader)
	return rows, reader.Stats(), err
}

// want checks the rows that pass a filter, in order.
func (m *fixture) want(where string, want ...string) connector.Stats {
	m.Helper()
	rows, stats, err := m.scan(formats.TimeTravel{}, where)
	if err != nil {
		m.Fatal(err)
	}
	arrowtest.EqualRows(m, want, rows)
	return stats
}
