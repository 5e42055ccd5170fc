package iceberg

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// A selection is what to read of each file.
type selection struct {
	formats.Request               // in the numbers of the table's fields
	fields          []field       // one for each of Fields
	schema          *arrow.Schema // of those
	numbered        bool          // each piece must know the positions of its rows
}

func selectionOf(all []field, req formats.Request) *selection {
	s := &selection{Request: req}
	for _, i := range req.Fields {
		s.fields = append(s.fields, all[i])
	}
	s.schema = arrowSchema(s.fields)
	return s
}

// A dataFile is a Parquet file that is being read.
type dataFile struct {
	*task
	*selection
	object  *countedObject
	cursor  formats.Cursor
	sources []source // of fields, and then of those of each equality set; they count the cursor's columns
	users   atomic.Int32

	dead     *roaring64.Bitmap
	deadKeys []map[string]int64 // by equality set
}

// openFile reads the footer and the deletes. The caller releases the result.
func (f *fetcher) openFile(t *task, s *selection) (_ *dataFile, err error) {
	if t.key != nil {
		return nil, f.errEncrypted()
	} else if !strings.EqualFold(t.format, "parquet") {
		return nil, connector.Errorf(connector.ErrUnsupported, "%s: %q has the format %s, and only Parquet can be read", f.folder.Path, t.location, t.format)
	}
	d, wanted := &dataFile{task: t, selection: s}, slices.Clip(s.fields)
	if d.dead, err = t.deletedPositions(); err != nil {
		return nil, err
	}
	for _, set := range t.equalities {
		keys, err := set.load()
		if err != nil {
			return nil, err
		}
		d.deadKeys, wanted = append(d.deadKeys, keys), append(wanted, set.fields()...)
	}
	if d.object, err = f.open(t.location); err != nil {
		return nil, err
	}
	if err := d.start(f, wanted); err != nil {
		d.object.Close()
		return nil, err
	}
	d.users.Store(1)
	return d, nil
}

func (d *dataFile) start(f *fetcher, converted []field) error {
	wanted := f.storedFields(converted)
	// An INT96 always has room for nanoseconds. The table's type says how many of its digits count.
	inMicroseconds := func(inFile arrow.Field) bool {
		id, found := fieldID(inFile, f.mapping)
		return !found || !slices.ContainsFunc(wanted, func(w field) bool { return w.ID == id && w.Type.hasNanoseconds() })
	}
	table, err := parquet.OpenTruncatingInt96(f.ctx, formats.Input{Name: d.object.name, File: d.object, Limits: f.folder.Limits}, inMicroseconds)
	if err != nil {
		return err
	}
	layout := table.Layout()
	if layout.Rows != d.rows {
		return damaged(d.object.name, "it has %d rows, and its manifest says %d", layout.Rows, d.rows)
	}
	if d.sources, err = d.project(wanted, layout.Schema.Fields(), f.mapping); err != nil {
		return damaged(d.object.name, "%v", err)
	}
	f.convertSources(d.sources, converted, layout.Schema)
	req := d.request(layout.Schema)
	if d.numbered || d.dead != nil {
		d.cursor, err = parquet.ScanNumbered(f.ctx, table, req)
	} else {
		d.cursor, err = table.Scan(f.ctx, req)
	}
	return err
}

// hasNanoseconds tells whether a type is, or has at any depth, a timestamp in nanoseconds.
func (t dataType) hasNanoseconds() bool {
	return strings.HasSuffix(t.name, "_ns") || slices.ContainsFunc(t.fields, func(f field) bool { return f.Type.hasNanoseconds() })
}

// request restates the selection in the file's fields, and makes the sources
// count the columns that it yields.
func (d *dataFile) request(have *arrow.Schema) formats.Request {
	req, inFile := formats.Request{Limit: d.Limit, Allocator: d.Allocator}, slices.Clone(d.sources)
	req.Fields = gather(d.sources)
	if d.MayMatch == nil {
		return req
	}
	req.MayMatch = func(parts int, bounds func(int) formats.Bounds) []bool {
		return d.MayMatch(parts, func(field int) formats.Bounds {
			i, ok := slices.BinarySearch(d.Fields, field)
			if !ok || inFile[i].from < 0 || !column.KeepsOrder(have.Field(inFile[i].from).Type, d.fields[i].Type.arrow) {
				return formats.Bounds{}
			}
			return bounds(inFile[i].from)
		})
	}
	var tested []source
	for _, field := range d.Tested {
		i, _ := slices.BinarySearch(d.Fields, field)
		tested = append(tested, inFile[i])
	}
	if req.Tested = gather(tested); d.Select != nil && req.Tested != nil {
		req.Select = func(columns []arrow.Array, n int) []int32 {
			made, err := makeAll(d.Allocator, tested, columns, n)
			defer column.Release(made)
			if err != nil { // The job meets it again.
				return upTo[int32](n)
			}
			return d.Select(made, n)
		}
	}
	return req
}

// gather returns the fields that sources need in ascending order, and makes each count among those.
func gather(sources []source) (fields []int) {
	for _, s := range sources {
		if s.from >= 0 {
			fields = append(fields, s.from)
		}
	}
	slices.Sort(fields)
	fields = slices.Compact(fields)
	for i, s := range sources {
		if s.from >= 0 {
			sources[i].from, _ = slices.BinarySearch(fields, s.from)
		}
	}
	return fields
}

// release closes the file once its reader and all its jobs have let go.
func (d *dataFile) release() {
	if d != nil && d.users.Add(-1) == 0 {
		d.cursor.Close()
		d.object.Close()
	}
}
