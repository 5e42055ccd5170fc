package union

import "github.com/berthdata/berth/internal/runtime/parallel"

// The size of a typed member does not bound its rows, but its footer does. So
// small ones are opened before they are bundled.
const (
	aheadMembers = 128
	aheadDecoded = 16 << 20 // the most that their bundle may decode to
	nullBytes    = 32       // the most that a NULL of a scalar type takes
)

// openAhead opens the small typed members that come next, on all cores. It stops
// before one that fails, which does so again in its turn.
func (c *cursor) openAhead() {
	n := 0
	for ; n < min(len(c.rest), aheadMembers); n++ {
		if m := c.in.Members[c.rest[n]]; !c.typed[m.Kind] || m.File.Size() > bundleBytes {
			break
		}
	}
	if n < 2 || c.req.Limit > 0 {
		return
	}
	_ = parallel.InOrder(c.ctx, c.rest[:n], func(index int) (*Opened, error) { return c.Member(c.ctx, index) }, func(_ int, o *Opened) error {
		c.ahead, c.rest = append(c.ahead, o), c.rest[1:]
		return nil
	}, nil)
}

// cutAhead takes the opened members that one batch is sure to hold.
func (c *cursor) cutAhead() []*Opened {
	n, room := 0, int64(aheadDecoded)
	for ; n < min(len(c.ahead), aheadMembers/4); n++ {
		found := c.ahead[n].found
		lacking := int64(max(len(c.req.Fields)-found.Schema.NumFields(), 0))
		if room -= found.MostDecoded + found.Rows*lacking*nullBytes; found.MostDecoded == 0 || room < 0 {
			break
		}
	}
	bundle := c.ahead[:n]
	c.ahead = c.ahead[n:]
	return bundle
}

// nextOpened takes the next member.
func (c *cursor) nextOpened() (o *Opened, err error) {
	if len(c.ahead) > 0 {
		o, c.ahead = c.ahead[0], c.ahead[1:]
	} else if o, err = c.Member(c.ctx, c.rest[0]); err == nil {
		c.rest = c.rest[1:]
	}
	return o, err
}
