// Package rowdiff compares two versions of a table, and streams the rows that differ in the form of
// an [effects.TableDiff].
//
// It reads both versions twice. The first pass reads them side by side, and pairs each row with the
// row of the other version that has the same key. It keeps a digest of a row only until that partner
// arrives, and then a few bits that say whether the two differ. The second pass picks out the rows
// that the first has marked.
//
// An edit leaves the other rows in their order, so partners arrive close together. Memory then
// grows only with the number of inserted and deleted rows. If the two versions are in different
// orders, it holds a digest of every row, and the updated rows themselves.
package rowdiff

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/feed"
)

// A Version is one state of a table.
type Version struct {
	Schema *arrow.Schema

	// Read streams the rows. It may be called twice, and must give the same rows in the same order.
	Read func(context.Context) (array.RecordReader, error)
}

// An Input says what to compare.
type Input struct {
	// Before is nil if the table is new, and After if it is removed. One of them must be set.
	Before, After *Version

	// Key names the columns that identify a row, as After names them. Without a key, or if one
	// version lacks a column of it, a row that has changed shows as a delete and an insert.
	Key []string

	// Renamed maps the name that a column has in Before to the one that it has in After.
	Renamed map[string]string
}

// Compare returns the rows that differ. The result has the column [effects.ChangeColumn], the columns
// of After, and then those that only Before has. A column that a version lacks is NULL in its rows. If the
// versions disagree on a column's type, the result has a type that holds both, or else the values' text.
//
// Compare reads nothing until the result is read. The caller releases the result.
func Compare(ctx context.Context, in Input) *connector.Reader {
	ctx, cancel := context.WithCancel(ctx)
	layout := newLayout(in)
	c := &comparison{
		ctx:    ctx,
		layout: layout,
		before: side{version: in.Before, columns: layout.beforeColumns},
		after:  side{version: in.After, columns: layout.afterColumns},
	}
	return feed.Reader(layout.result, c.next, func() {
		cancel() // This ends a call of next that is in progress, so that close need not wait long.
		c.close()
	})
}

// next returns the next batch of the result. Its first call runs the first pass.
func (c *comparison) next() (arrow.RecordBatch, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := context.Cause(c.ctx); err != nil {
		return nil, err
	}
	if c.changes == nil {
		if err := c.markChanges(); err != nil {
			return nil, err
		}
		c.changes = newChangeStream(c)
	}
	picks, err := c.changes.nextPicks()
	if err != nil {
		return nil, err
	}
	if len(picks) == 0 {
		return nil, io.EOF
	}
	return assemble(c.layout.result, picks)
}

func (c *comparison) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.changes != nil {
		c.changes.close()
	}
}
