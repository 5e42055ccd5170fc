package filescan

import (
	"context"
	"io"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/parallel"
)

// listingSchemas has the schemas of the two sources that have one row for each file.
var listingSchemas = map[string]*arrow.Schema{
	connector.Files: connector.Columns{
		{Name: "resource", Type: connector.String},
		{Name: "version", Type: connector.String},
		{Name: "path", Type: connector.String},
		{Name: "size", Type: connector.Int64},
		{Name: "modified_time", Type: connector.Timestamp.WithDigits(9)},
	}.Schema(),
	connector.Contents: connector.Columns{
		{Name: "resource", Type: connector.String},
		{Name: "version", Type: connector.String},
		{Name: "path", Type: connector.String},
		{Name: "media_type", Type: connector.String},
		{Name: "content", Type: connector.Content},
	}.Schema(),
}

// IsListing reports whether a source is "files" or "contents".
func IsListing(source string) bool { return listingSchemas[source] != nil }

// A Lister provides the rows of a listing. F is its own representation of a file.
// Its methods must be safe for concurrent use.
type Lister[F any] interface {
	// Walk yields the files that match glob, sorted by path. It must yield the same files each time.
	Walk(ctx context.Context, glob string) iter.Seq2[F, error]

	Path(F) string
	Size(F) int64
	Modified(F) int64 // in nanoseconds since 1970
	Version(context.Context, F) (string, error)

	// SniffMediaType detects the media type of a file from its content.
	SniffMediaType(context.Context, F) (string, error)

	// ReadsForVersion reports whether Version may have to read the file.
	ReadsForVersion() bool
}

// NewListing returns the source "files" or "contents", narrowed to the files that match glob.
func NewListing[F any](r *Run, lister Lister[F], source, glob string) formats.Table {
	return listingTable[F]{group: r.group, lister: lister, schema: listingSchemas[source], glob: glob}
}

type listingTable[F any] struct {
	group  *RunGroup
	lister Lister[F]
	schema *arrow.Schema
	glob   string
}

func (t listingTable[F]) Layout() formats.Layout {
	const unknownRowCount = -1
	return formats.Layout{Schema: t.schema, Rows: unknownRowCount}
}

func (t listingTable[F]) Scan(ctx context.Context, req formats.Request) (formats.Cursor, error) {
	c := &listingCursor[F]{listingTable: t, ctx: ctx, req: req}
	for _, i := range req.Fields {
		field := t.schema.Field(i)
		c.fields = append(c.fields, field)
		c.readsFiles = c.readsFiles || t.mayReadFile(field.Name)
	}
	c.nextChunk, c.stop = parallel.Pull2(c.chunks)
	return c, nil
}

// mayReadFile reports whether finding the value of a column may involve reading the file.
func (t listingTable[F]) mayReadFile(column string) bool {
	switch column {
	case "media_type":
		return true
	case "version", "content": // A content reference includes the version.
		return t.lister.ReadsForVersion()
	}
	return false
}

type listingCursor[F any] struct {
	listingTable[F]
	ctx        context.Context
	req        formats.Request
	fields     []arrow.Field // the requested fields
	readsFiles bool          // some of those fields may involve reading the files
	nextChunk  func() ([]F, error, bool)
	stop       func()
}

// chunks walks the files, and yields a chunk of them for each batch of rows. If the files have to be read,
// the chunks are small, so that there are enough jobs for every core.
func (c *listingCursor[F]) chunks(yield func([]F, error) bool) {
	const (
		maxFiles     = 4096
		maxBytes     = 4 << 20
		bytesPerOpen = 32 << 10 // Opening a file counts as reading this much.
	)
	var chunk []F
	var bytesToRead int64
	for file, err := range c.lister.Walk(c.ctx, c.glob) {
		if err != nil {
			yield(nil, err)
			return
		}
		chunk = append(chunk, file)
		if c.readsFiles {
			bytesToRead += bytesPerOpen + c.lister.Size(file)
		}
		if len(chunk) == maxFiles || bytesToRead >= maxBytes {
			if !yield(chunk, nil) {
				return
			}
			chunk, bytesToRead = nil, 0
		}
	}
	if len(chunk) > 0 {
		yield(chunk, nil)
	}
}

func (c *listingCursor[F]) Next() (formats.Job, error) {
	files, err, ok := c.nextChunk()
	if !ok {
		return nil, io.EOF
	}
	return func() (arrow.RecordBatch, error) { return c.buildBatch(files) }, err
}

func (c *listingCursor[F]) Stats() connector.Stats { return connector.Stats{} }
func (c *listingCursor[F]) Notes() []string        { return nil }
func (c *listingCursor[F]) Close()                 { c.stop() }

func (c *listingCursor[F]) buildBatch(files []F) (arrow.RecordBatch, error) {
	if c.readsFiles && c.req.MayMatch != nil {
		files = c.prune(files)
	}
	if len(files) == 0 {
		return nil, nil
	}
	columns, err := c.buildColumns(c.fields, files)
	if err != nil {
		return nil, err
	}
	defer column.Release(columns)
	return array.NewRecordBatch(arrow.NewSchema(c.fields, nil), columns, int64(len(files))), nil
}

// prune drops the files that the filter rules out, so that they are not read. It reuses
// [formats.Request.MayMatch], which tests the minimum and the maximum of each part of a table. Here each
// file is one part, and its value in a column is both the minimum and the maximum.
func (c *listingCursor[F]) prune(files []F) []F {
	var arrays []arrow.Array
	defer func() { column.Release(arrays) }()
	mayMatch := c.req.MayMatch(len(files), func(i int) formats.Bounds {
		field := c.schema.Field(i)
		if c.mayReadFile(field.Name) || field.Name == "content" {
			return formats.Bounds{}
		}
		values, err := c.buildColumn(field, files)
		if err != nil {
			return formats.Bounds{}
		}
		arrays = append(arrays, values)
		return formats.Bounds{
			Min: values, Max: values, NoNulls: slices.Repeat([]bool{true}, len(files)), AllNulls: make([]bool, len(files)),
		}
	})
	var kept []F
	for i, file := range files {
		if mayMatch[i] {
			kept = append(kept, file)
		}
	}
	return kept
}
