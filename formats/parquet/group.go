package parquet

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/runtime/fault"
)

const (
	batchBytes    = 8 << 20  // what a batch should decode to
	maxBatchBytes = 32 << 20 // what it may, if every row has the longest value of each dictionary
	maxBatchRows  = 1 << 20
	longEntry     = 1 << 10 // the most that every row is assumed to take from a dictionary
)

// A groupReader decodes a row group in batches. A field can only be decoded from
// first to last, so the job of each batch takes its turn at a field after the
// job before it, and meanwhile works on other fields.
type groupReader struct {
	*cursor
	upcoming  []*fieldReader // the readers of the next job
	scout     *scout         // may be nil
	spans     spans          // of the rows that may match, and that no job has yet
	start     int64          // the position of its first row in the file
	groupRows int
	batchRows int64
	limiter   batchLimiter
	latest    turns
}

type fieldReader struct {
	chunks []*chunkReader
	at     int   // the row that the chunks have come to
	err    error // once set, the position in the chunks is lost
}

// startGroup loads the dictionaries of strings, because those decide how many
// rows a batch can have. All else is left to the jobs. It returns nil if no page
// can match.
func (c *cursor) startGroup(group int) (*groupReader, error) {
	g := &c.table.footer.Groups[group]
	spans, err := c.candidates(g)
	if err != nil {
		return nil, err
	}
	if len(spans) == 0 {
		c.skipped.Add(1)
		return nil, nil
	}
	c.read.Add(1)
	r := &groupReader{cursor: c, spans: spans, start: c.table.starts[group], groupRows: int(g.Rows)}
	var usual, most float64
	share, fetched := c.table.shareOf(g, c.fields), c.fetchSmall(g)
	for _, n := range c.fields {
		f := new(fieldReader)
		r.upcoming = append(r.upcoming, f)
		for _, l := range n.leaves {
			chunk := c.table.newChunkReader(g, l, c.req.Unpacked)
			if fetched.data != nil {
				chunk.pages.buffer = new(fetched)
			}
			if chunk.pages.share = share; l.width == 0 && !chunk.plainFrom(spans[0].from) {
				if err := chunk.loadDictionary(); err != nil {
					return nil, c.table.explain(err, n.field.Name)
				}
			}
			most += chunk.estimate(g.Rows)
			if usual += chunk.rowBytes; chunk.pages.crowded() && chunk.dictionaryBytes > share {
				chunk.shedDictionary()
			}
			f.chunks = append(f.chunks, chunk)
		}
	}
	rows := batchBytes / usual
	if share < largestShare {
		rows = math.Exp2(math.Floor(math.Log2(rows))) * 0.99 // Buffers come in powers of two, and these fill theirs.
	} else if float64(g.Rows) <= 2*rows {
		rows *= 2 // Jobs that have a group each never wait for one another.
	}
	batches := (g.Rows-1)/int64(max(1, min(rows, maxBatchBytes/most, maxBatchRows))) + 1
	r.batchRows, r.scout = (g.Rows-1)/batches+1, newScout(r.upcoming)
	r.limiter = newBatchLimiter(r.upcoming, c.table.Limits.RecordBytes)
	return r, nil
}

// plainFrom reports whether the rows from a later one on certainly need no
// dictionary, as happens once a writer has found it too large.
func (r *chunkReader) plainFrom(row int) bool {
	if row == 0 || !r.flat() {
		return false
	}
	for pages := r.pages; pages.at < pages.end; {
		h, err := pages.header()
		if err != nil {
			return false
		}
		pages.skip(h)
		rows, enc, _ := describe(h) // Another kind of page has no rows.
		if row -= rows; row < 0 && isIndexed(enc) {
			return false
		}
	}
	return true
}

// decodedWidth is what a value takes while it is decoded, or 0 if that varies.
func (l *leaf) decodedWidth() int { return max(l.width, arrowWidth(l.typ)) }

// estimate sets rowBytes, longestEntry and longEntries. It returns what an average row could
// decode to at worst, apart from long values of a dictionary.
func (r *chunkReader) estimate(rows int64) (most float64) {
	usual := float64(r.decodedWidth())
	if r.width == 0 {
		usual = max(usual, float64(r.column.Bytes)/float64(r.column.Values))
	}
	most = usual
	if d := r.dictionary; r.width == 0 && d != nil && d.Len > 0 {
		longest, offsets := int32(0), d.Offsets()
		for i, end := range offsets[1:] {
			longest = max(longest, end-offsets[i])
		}
		usual = max(usual, float64(d.PlainSize(0, d.Len)/d.Len))
		if r.longestEntry = int(longest); longest > longEntry {
			r.longEntries = d.CloneOffsets() // A sizer finds the rows that have the long values.
		} else {
			most += float64(longest)
		}
	}
	if !r.flat() {
		usual, most = usual+levelBytes, most+levelBytes
	}
	perRow := float64(r.column.Values) / float64(rows)
	r.rowBytes = min(usual*perRow, maxBatchBytes)
	return most * perRow
}

// decode returns the wanted ones of the job's rows of a field, or nil for none.
func (j *job) decode(field int, wanted spans) (_ arrow.Array, err error) {
	r := j.groupReader
	f, n := j.readers[field], r.fields[field]
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	defer func() { err = r.table.explain(err, n.field.Name) }()
	defer fault.Recover(connector.ErrParse, &err)
	if j.last || f != j.heirs[field] {
		defer f.release()
	}
	data, err := f.read(r.req.Allocator, n, j.first, wanted, j.rowLimit)
	if data != nil {
		defer data.Release()
	}
	for i := 0; i < len(f.chunks) && j.last && err == nil; i++ {
		err = f.chunks[i].finish(f.at < r.groupRows)
	}
	if data == nil || err != nil {
		return nil, err
	}
	return array.MakeFromData(data), nil
}

// read decodes spans that count from the row first.
func (f *fieldReader) read(mem memory.Allocator, n *node, first int, wanted spans, limit *rowLimit) (*array.Data, error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	a := assembler{mem: mem, wanted: wanted, at: f.at - first, chunks: f.chunks, limit: limit}
	f.at = first + wanted[len(wanted)-1].to
	data, lv, err := a.array(n)
	lv.release()
	return data, err
}

func (f *fieldReader) release() {
	for _, chunk := range f.chunks {
		chunk.release()
	}
}
