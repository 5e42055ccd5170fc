package union

import (
	"context"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/runtime/pool"
)

// A bundle is some small members, which one job opens and decodes into one batch.
const (
	bundleBytes   = 256 << 10
	bundleMembers = 128
)

// cutBundle takes the small members that come next. Under a limit, bundles start
// with one member and grow.
func (c *cursor) cutBundle() []int {
	n, size := 0, int64(0)
	for ; n < min(len(c.rest), bundleMembers) && size < c.room; n++ {
		m := c.in.Members[c.rest[n]]
		if size += m.File.Size(); !m.Plain || m.File.Size() > c.mostRoom {
			break
		}
	}
	bundle := c.rest[:n]
	c.rest, c.room = c.rest[n:], min(c.room+c.room/2+1, c.mostRoom)
	return bundle
}

// A pile is the batches and bad rows of a bundle so far.
type pile struct {
	batches []arrow.RecordBatch
	bad     []connector.BadRow
}

func bundleJob[M int | *Opened](c *cursor, members []M, decode func(*pile, M) error) formats.Job {
	return func() (_ arrow.RecordBatch, err error) {
		var p pile
		defer p.truncate(0)
		for _, m := range members {
			if err = context.Cause(c.ctx); err == nil {
				err = decode(&p, m)
			}
			if err != nil {
				break
			}
		}
		batch, joinErr := p.join(c)
		if joinErr != nil {
			return nil, joinErr
		}
		if len(p.bad) > 0 {
			err = &formats.BadRows{Rows: p.bad, Fatal: err}
		}
		return batch, err
	}
}

func (c *cursor) decodePlain(p *pile, index int) error {
	if c.decodeLike(p, index) {
		return nil
	}
	o, err := c.Member(c.ctx, index)
	if err != nil {
		return err
	}
	return c.decodeOpened(p, o)
}

func (c *cursor) decodeOpened(p *pile, o *Opened) error {
	part, err := c.start(o)
	if err != nil {
		return err
	}
	defer c.use(part, -1)
	return p.drain(part)
}

// decodeLike reads a member by way of a model. After any trouble it leaves the
// pile as it was, and the member to be opened for itself.
func (c *cursor) decodeLike(p *pile, index int) bool {
	m := c.in.Members[index]
	if _, special, err := c.adapt(c.ctx, index, c.options); special || err != nil || len(c.models) == 0 {
		return false
	}
	var content []byte
	if held, ok := m.File.(interface{ Bytes() []byte }); ok {
		content = held.Bytes()
	}
	if content == nil {
		content = pool.Get(int(m.File.Size()))
		defer pool.Put(content)
		if n, _ := m.File.ReadAt(content, 0); n < len(content) {
			return false
		}
	}
	for i, model := range c.models {
		if model.kind != m.Kind {
			continue
		}
		if table := model.OpenLike(m.Path, content); table != nil {
			return c.decodeWhole(p, index, table, c.views[i])
		}
	}
	return false
}

func (c *cursor) decodeWhole(p *pile, index int, table formats.Table, v *view) bool {
	req, before := v.Request, len(p.batches)
	req.Limit = 0
	own, err := table.Scan(c.ctx, req)
	if err != nil {
		return false
	}
	defer own.Close()
	bad := len(p.bad)
	if p.drain(alignedCursor{own, v, index}) != nil || len(p.bad) > bad {
		p.truncate(before)
		p.bad = p.bad[:bad]
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	add(&c.stats, connector.Stats{FilesRead: 1, BytesRead: c.in.Members[index].File.Size()})
	c.notes.add(index, own.Notes())
	return true
}

// drain runs the jobs of a cursor one after another.
func (p *pile) drain(cursor formats.Cursor) error {
	for {
		job, err := cursor.Next()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure, not the end.
			return nil
		} else if err != nil {
			return err
		}
		batch, err := job()
		if batch != nil {
			p.batches = append(p.batches, batch)
		}
		if bad, ok := errors.AsType[*formats.BadRows](err); ok {
			p.bad, err = append(p.bad, bad.Rows...), bad.Fatal
		}
		if err != nil {
			return err
		}
	}
}

func (p *pile) truncate(n int) {
	for _, batch := range p.batches[n:] {
		batch.Release()
	}
	p.batches = p.batches[:n]
}

func (p *pile) join(c *cursor) (_ arrow.RecordBatch, err error) {
	if len(p.batches) == 0 {
		return nil, nil
	} else if len(p.batches) == 1 {
		p.batches[0].Retain()
		return p.batches[0], nil
	}
	columns, pieces, rows := make([]arrow.Array, c.schema.NumFields()), make([]arrow.Array, len(p.batches)), int64(0)
	defer column.Release(columns)
	for i := range columns {
		for j, batch := range p.batches {
			pieces[j] = batch.Column(i)
		}
		if columns[i], err = array.Concatenate(pieces, pool.Zeroed(c.req.Allocator)); err != nil {
			return nil, connector.Errorf(connector.ErrLimit, "%s: column %q: %v", c.in.Name, c.schema.Field(i).Name, err)
		}
	}
	for _, batch := range p.batches {
		rows += batch.NumRows()
	}
	return array.NewRecordBatch(c.schema, columns, rows), nil
}
