package union

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A cursor makes one job of several small members, and passes on the jobs of the others.
type cursor struct {
	*Table
	ctx    context.Context
	req    formats.Request
	schema *arrow.Schema
	views  []*view // for each model

	rest     []int     // the members that are still to be started
	ahead    []*Opened // those that come before them, and are open
	current  *part
	room     int64 // the bytes of the next bundle
	mostRoom int64 // to which bundles grow

	mu    sync.Mutex
	live  map[*part]struct{}
	stats connector.Stats // of the members that are done
	notes notes
}

// A part is a member whose jobs are under way.
type part struct {
	formats.Cursor
	index int
	users int // its jobs, and the cursor while it has more
}

// Scan prepares to decode the rows. It opens no member.
func (t *Table) Scan(ctx context.Context, req formats.Request) (formats.Cursor, error) {
	req.Unpacked = new(atomic.Int64)
	c := &cursor{Table: t, ctx: ctx, req: req, schema: t.schemaOf(req.Fields), rest: t.Matching(req), live: map[*part]struct{}{}}
	c.mostRoom = t.bundleSize(len(req.Fields))
	c.room = c.mostRoom
	c.stats.FilesSkipped = int64(len(t.in.Members) - len(c.rest))
	for _, index := range c.rest {
		if m := t.in.Members[index]; m.Plain {
			req.Unpacked.Add(m.File.Size())
		}
	}
	if req.Limit > 0 {
		c.room = 1
	}
	for _, m := range t.models {
		c.views = append(c.views, t.view(m.alignment, req, c.schema))
	}
	return c, nil
}

func (c *cursor) Next() (formats.Job, error) {
	for {
		if c.ctx.Err() != nil {
			return nil, context.Cause(c.ctx)
		}
		if c.current == nil {
			if job, err := c.advance(); job != nil || err != nil {
				return job, err
			}
		}
		p := c.current
		job, err := p.Next()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure, not the end.
			c.current = nil
			c.use(p, -1)
			continue
		} else if err != nil {
			return nil, err
		}
		c.use(p, 1)
		return func() (arrow.RecordBatch, error) {
			defer c.use(p, -1)
			return job()
		}, nil
	}
}

// advance returns the job of a bundle, or else makes the next member current.
func (c *cursor) advance() (formats.Job, error) {
	if len(c.ahead) == 0 {
		if len(c.rest) == 0 {
			return nil, io.EOF
		} else if bundle := c.cutBundle(); len(bundle) > 0 {
			return bundleJob(c, bundle, c.decodePlain), nil
		}
		c.openAhead()
	}
	if bundle := c.cutAhead(); len(bundle) > 0 {
		return bundleJob(c, bundle, c.decodeOpened), nil
	}
	o, err := c.nextOpened()
	if err == nil {
		c.current, err = c.start(o)
	}
	return nil, err
}

func (c *cursor) start(o *Opened) (_ *part, err error) {
	p := &part{index: o.index, users: 1}
	if p.Cursor, err = o.scan(c.ctx, c.view(o.alignment, c.req, c.schema)); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.live[p] = struct{}{}
	if _, surveyed := slices.BinarySearch(c.surveyed, o.index); !surveyed {
		c.notes.add(o.index, slices.DeleteFunc(slices.Clone(o.found.Notes), c.noted))
	}
	return p, nil
}

// noted tells whether the table's layout has a note already.
func (t *Table) noted(text string) bool {
	return slices.ContainsFunc(t.layout.Notes, func(note string) bool { return strings.HasSuffix(note, text) })
}

// use counts the users of a part, and closes it after the last.
func (c *cursor) use(p *part, change int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.users += change; p.users == 0 {
		c.finish(p)
	}
}

func (c *cursor) finish(p *part) {
	delete(c.live, p)
	p.Close()
	add(&c.stats, p.Stats())
	c.notes.add(p.index, p.Notes())
}

func add(sum *connector.Stats, s connector.Stats) {
	sum.BytesRead += s.BytesRead
	sum.FilesRead += s.FilesRead
	sum.RowGroupsRead += s.RowGroupsRead
	sum.RowGroupsSkipped += s.RowGroupsSkipped
}

func (c *cursor) Stats() connector.Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	stats := c.stats
	for p := range c.live {
		add(&stats, p.Stats())
	}
	return stats
}

func (c *cursor) Notes() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.notes.spell(c.in.Members)
}

func (c *cursor) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for p := range c.live {
		c.finish(p)
	}
}
