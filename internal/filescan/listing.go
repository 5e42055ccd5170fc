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

var listingSchemas = map[string]*arrow.Schema{
	connector.Files: connector.Columns{
		{Name: "resource", Type: connector.String}, {Name: "version", Type: connector.String},
		{Name: "path", Type: connector.String}, {Name: "size", Type: connector.Int64},
		{Name: "modified_time", Type: connector.Timestamp.WithDigits(9)},
	}.Schema(),
	connector.Contents: connector.Columns{
		{Name: "resource", Type: connector.String}, {Name: "version", Type: connector.String},
		{Name: "path", Type: connector.String}, {Name: "media_type", Type: connector.String},
		{Name: "content", Type: connector.Content},
	}.Schema(),
}

// IsListing tells whether a source is files or contents.
func IsListing(source string) bool { return listingSchemas[source] != nil }

// A Lister finds files, each as an F, and tells what a listing shows of them.
type Lister[F any] interface {
	// Walk yields the files that match glob, sorted by path, and the same each time.
	Walk(ctx context.Context, glob string) iter.Seq2[F, error]

	Path(F) string
	Size(F) int64
	Modified(F) int64 // in nanoseconds since 1970
	Version(context.Context, F) (string, error)

	// Sniff returns the media type that the content tells.
	Sniff(context.Context, F) (string, error)

	// ReadsForVersion tells whether Version may have to read the file.
	ReadsForVersion() bool
}

// Listing returns the source files or contents, narrowed to a glob.
func Listing[F any](r *Run, files Lister[F], source, glob string) formats.Table {
	return listing[F]{r.runs, files, listingSchemas[source], glob}
}

type listing[F any] struct {
	runs   *Runs
	store  Lister[F]
	schema *arrow.Schema
	glob   string
}

func (l listing[F]) Layout() formats.Layout { return formats.Layout{Schema: l.schema, Rows: -1} }

func (l listing[F]) Scan(ctx context.Context, req formats.Request) (formats.Cursor, error) {
	c := &listingCursor[F]{listing: l, ctx: ctx, req: req}
	for _, i := range req.Fields {
		c.fields = append(c.fields, l.schema.Field(i))
	}
	c.reads = slices.ContainsFunc(c.fields, func(f arrow.Field) bool { return l.needsContent(f.Name) })
	c.next, c.stop = parallel.Pull2(c.groups)
	return c, nil
}

// needsContent tells whether a column can take reading the file.
func (l listing[F]) needsContent(column string) bool {
	return column == "media_type" || l.store.ReadsForVersion() && (column == "version" || column == "content")
}

type listingCursor[F any] struct {
	listing[F]
	ctx    context.Context
	req    formats.Request
	fields []arrow.Field // those requested
	reads  bool          // some of them need the content of files
	next   func() ([]F, error, bool)
	stop   func()
}

// groups cuts the walk into the files of one batch each. Where files have to be
// read, the groups are small enough to keep every core busy.
func (c *listingCursor[F]) groups(yield func([]F, error) bool) {
	const maxFiles, readCost, maxCost = 4096, 32 << 10, 4 << 20
	var group []F
	var cost int64
	for f, err := range c.store.Walk(c.ctx, c.glob) {
		if err != nil {
			yield(nil, err)
			return
		}
		group = append(group, f)
		if c.reads {
			cost += readCost + c.store.Size(f)
		}
		if len(group) == maxFiles || cost >= maxCost {
			if !yield(group, nil) {
				return
			}
			group, cost = nil, 0
		}
	}
	if len(group) > 0 {
		yield(group, nil)
	}
}

func (c *listingCursor[F]) Next() (formats.Job, error) {
	files, err, ok := c.next()
	if !ok {
		return nil, io.EOF
	}
	return func() (arrow.RecordBatch, error) { return c.batch(files) }, err
}

func (c *listingCursor[F]) Stats() connector.Stats { return connector.Stats{} }
func (c *listingCursor[F]) Notes() []string        { return nil }
func (c *listingCursor[F]) Close()                 { c.stop() }

func (c *listingCursor[F]) batch(files []F) (arrow.RecordBatch, error) {
	if c.reads && c.req.MayMatch != nil {
		files = c.mayMatch(files)
	}
	if len(files) == 0 {
		return nil, nil
	}
	columns, err := c.columns(c.fields, files)
	if err != nil {
		return nil, err
	}
	defer column.Release(columns)
	return array.NewRecordBatch(arrow.NewSchema(c.fields, nil), columns, int64(len(files))), nil
}

// mayMatch drops the files that the filter rules out before they are read. Each
// file is a part whose bounds are its own values.
func (c *listingCursor[F]) mayMatch(files []F) []F {
	var lent []arrow.Array
	defer func() { column.Release(lent) }()
	keep := c.req.MayMatch(len(files), func(i int) formats.Bounds {
		field := c.schema.Field(i)
		if c.needsContent(field.Name) || field.Name == "content" {
			return formats.Bounds{}
		}
		values, err := c.column(field, files)
		if err != nil {
			return formats.Bounds{}
		}
		lent = append(lent, values)
		return formats.Bounds{
			Min: values, Max: values, NoNulls: slices.Repeat([]bool{true}, len(files)), AllNulls: make([]bool, len(files)),
		}
	})
	var kept []F
	for i, f := range files {
		if keep[i] {
			kept = append(kept, f)
		}
	}
	return kept
}
