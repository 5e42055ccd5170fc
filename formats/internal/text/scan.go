package text

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/internal/raw"
	"github.com/berthdata/berth/formats/internal/split"
)

// Scan implements [formats.Table].
func (t *Table) Scan(ctx context.Context, req formats.Request) (formats.Cursor, error) {
	return newCursor(ctx, t, req)
}

// A cursor returns a job for each block of a file, which splits and decodes the block.
type cursor struct {
	ctx     context.Context
	table   *Table
	blocks  *split.Reader
	decoder *blockDecoder
	notes   *readNotes

	output projection
	// validated lists the columns that are not in the output, but must still fit their types.
	validated []int
	// readsAllColumns says that the output has every column of the file.
	readsAllColumns bool
	skipsBadRows    bool

	// hasManyFaults says that the latest block had many bad cells. A fault takes far more memory
	// than its cell, so the blocks are kept small while that lasts.
	hasManyFaults atomic.Bool
}

// While a read that skips bad rows finds more than one fault in every bytesPerFault, its blocks
// are limited to faultyBlockBytes.
const (
	bytesPerFault    = 256
	faultyBlockBytes = 64 << 10
)

// newBlockReader starts the pass over the file that a request needs.
func newBlockReader(s *Source, req formats.Request) (*split.Reader, error) {
	startSmall := req.Limit > 0 || req.SkipBadRows
	return s.NewReader(startSmall, req.DecompressedBytes)
}

func newCursor(ctx context.Context, t *Table, req formats.Request) (*cursor, error) {
	blocks, err := newBlockReader(t.src, req)
	if err != nil {
		return nil, err
	}
	c := &cursor{
		ctx: ctx, table: t, blocks: blocks, decoder: newBlockDecoder(ctx, t, req.Allocator), notes: newReadNotes(t),
		output: newProjection(t, req.Fields), readsAllColumns: true, skipsBadRows: req.SkipBadRows,
	}
	for i, col := range t.columns {
		if _, isOutput := slices.BinarySearch(req.Fields, i); isOutput {
			continue
		}
		c.readsAllColumns = false
		if req.SkipBadRows || col.declared && col.Type != connector.String {
			c.validated = append(c.validated, i)
		}
	}
	return c, nil
}

// Next implements [formats.Cursor].
func (c *cursor) Next() (formats.Job, error) {
	if c.hasManyFaults.Load() {
		c.blocks.LimitNextChunk(faultyBlockBytes)
	}
	splitBlock, err := c.blocks.Next()
	if err != nil {
		return nil, err
	}
	return func() (arrow.RecordBatch, error) {
		b := splitBlock()
		if b == nil {
			return nil, nil
		}
		defer b.Release()
		return c.readBlock(b)
	}, nil
}

// readBlock returns the rows of b before its first fault, together with the error for that fault.
// If bad rows are skipped, it returns all the good rows instead.
func (c *cursor) readBlock(b *raw.Block) (arrow.RecordBatch, error) {
	src := c.table.src
	if len(src.Options.Columns) == 0 && (c.readsAllColumns || c.skipsBadRows) {
		// The caller expects all the data, so a key that is not a column must not be dropped silently.
		b.Faults = append(b.Faults, b.UnknownKeys...)
		b.UnknownKeys = nil
	}
	c.notes.observe(c.ctx, b)

	for _, index := range c.validated {
		col := c.table.columns[index]
		c.decoder.decodeColumn(b, col, col.Type.Arrow()).Release()
	}
	batch := c.decoder.decodeBatch(b, c.output)
	if c.skipsBadRows {
		c.hasManyFaults.Store(len(b.Faults) > b.End/bytesPerFault)
	}
	if len(b.Faults) == 0 {
		return batch, nil
	}

	defer batch.Release()
	if c.skipsBadRows {
		return withoutBadRows(src, b, batch, c.decoder.mem)
	}
	first := b.FirstFault()
	return batch.NewSlice(0, int64(b.RowsBefore(first.Start))), src.FaultError(b, first)
}

// Notes implements [formats.Cursor].
func (c *cursor) Notes() []string { return c.notes.list() }

// Stats implements [formats.Cursor].
func (c *cursor) Stats() connector.Stats { return connector.Stats{FilesRead: 1} }

// Close implements [formats.Cursor]. The cursor holds nothing that must be released.
func (c *cursor) Close() {}
