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
	targetBatchBytes    = 8 << 20  // what a batch should decode to
	maxBatchBytes       = 32 << 20 // what it may, if every row has the longest value of each dictionary
	maxBatchRows        = 1 << 20
	longDictionaryValue = 1 << 10 // the most that every row is assumed to take from a dictionary
)

// A rowGroupReader decodes a row group in batches. A field can only be decoded from
// first to last, so the job of each batch takes its turn at a field after the
// job before it, and meanwhile works on other fields.
type rowGroupReader struct {
	cursor    *cursor
	readers   []*fieldReader // the readers of the next job
	splitter  *pageSplitter  // may be nil
	pending   rowRanges      // of the rows that may match, and that no job has yet
	firstRow  int64          // the position of its first row in the file
	numRows   int
	batchRows int64
	limiter   batchLimiter
	latestJob jobProgress
}

type fieldReader struct {
	chunks  []*chunkReader
	nextRow int   // the row that the chunks have come to
	err     error // once set, the position in the chunks is lost
}

// openRowGroup loads the dictionaries of strings, because those decide how many
// rows a batch can have. All else is left to the jobs. It returns nil if no page
// can match.
func (c *cursor) openRowGroup(group int) (*rowGroupReader, error) {
	g := &c.table.footer.RowGroups[group]
	spans, err := c.candidates(g)
	if err != nil {
		return nil, err
	}
	if len(spans) == 0 {
		c.groupsSkipped.Add(1)
		return nil, nil
	}
	c.groupsRead.Add(1)
	r := &rowGroupReader{cursor: c, pending: spans, firstRow: c.table.firstRows[group], numRows: int(g.NumRows)}
	var usual, most float64
	share, fetched := c.table.shareOf(g, c.fields), c.fetchSmall(g)
	for _, n := range c.fields {
		f := new(fieldReader)
		r.readers = append(r.readers, f)
		for _, l := range n.leaves {
			chunk := c.table.newChunkReader(g, l, c.req.Unpacked)
			if fetched.data != nil {
				chunk.pages.buffer = new(fetched)
			}
			if chunk.pages.budget = share; l.width == 0 && !chunk.needsNoDictionaryFrom(spans[0].from) {
				if err := chunk.loadDictionary(); err != nil {
					return nil, c.table.wrapError(err, n.field.Name)
				}
			}
			most += chunk.estimateRowBytes(g.NumRows)
			if usual += chunk.rowBytes; chunk.pages.hasTightBudget() && chunk.dictionaryBytes > share {
				chunk.evictDictionary()
			}
			f.chunks = append(f.chunks, chunk)
		}
	}
	rows := targetBatchBytes / usual
	if share < maxColumnBudget {
		rows = math.Exp2(math.Floor(math.Log2(rows))) * 0.99 // Buffers come in powers of two, and these fill theirs.
	} else if float64(g.NumRows) <= 2*rows {
		rows *= 2 // Jobs that have a group each never wait for one another.
	}
	batches := (g.NumRows-1)/int64(max(1, min(rows, maxBatchBytes/most, maxBatchRows))) + 1
	r.batchRows, r.splitter = (g.NumRows-1)/batches+1, newScout(r.readers)
	r.limiter = newBatchLimiter(r.readers, c.table.Limits.RecordBytes)
	return r, nil
}

// needsNoDictionaryFrom reports whether the rows from a later one on certainly need no
// dictionary, as happens once a writer has found it too large.
func (r *chunkReader) needsNoDictionaryFrom(row int) bool {
	if row == 0 || !r.column.isFlat() {
		return false
	}
	for pages := r.pages; pages.offset < pages.end; {
		h, err := pages.readHeader()
		if err != nil {
			return false
		}
		pages.skip(h)
		rows, enc, _ := dataPageInfo(h) // Another kind of page has no rows.
		if row -= rows; row < 0 && isDictionaryEncoding(enc) {
			return false
		}
	}
	return true
}

// decodedWidth is what a value takes while it is decoded, or 0 if that varies.
func (l *leafColumn) decodedWidth() int { return max(l.width, arrowWidth(l.arrowType)) }

// estimateRowBytes sets rowBytes, longestEntry and longEntries. It returns what an average row could
// decode to at worst, apart from long values of a dictionary.
func (r *chunkReader) estimateRowBytes(rows int64) (most float64) {
	usual := float64(r.column.decodedWidth())
	if r.column.width == 0 {
		usual = max(usual, float64(r.metadata.TotalUncompressedSize)/float64(r.metadata.NumValues))
	}
	most = usual
	if d := r.dictionary; r.column.width == 0 && d != nil && d.Len > 0 {
		longest, offsets := int32(0), d.Offsets()
		for i, end := range offsets[1:] {
			longest = max(longest, end-offsets[i])
		}
		usual = max(usual, float64(d.PlainSize(0, d.Len)/d.Len))
		if r.longestDictionaryValue = int(longest); longest > longDictionaryValue {
			r.dictionaryOffsets = d.CloneOffsets() // A sizer finds the rows that have the long values.
		} else {
			most += float64(longest)
		}
	}
	if !r.column.isFlat() {
		usual, most = usual+levelBytes, most+levelBytes
	}
	perRow := float64(r.metadata.NumValues) / float64(rows)
	r.rowBytes = min(usual*perRow, maxBatchBytes)
	return most * perRow
}

// decode returns the wanted ones of the job's rows of a field, or nil for none.
func (j *batchJob) decode(field int, wanted rowRanges) (_ arrow.Array, err error) {
	r := j.group
	f, n := j.readers[field], r.cursor.fields[field]
	if err := r.cursor.ctx.Err(); err != nil {
		return nil, err
	}
	defer func() { err = r.cursor.table.wrapError(err, n.field.Name) }()
	defer fault.Recover(connector.ErrParse, &err)
	if j.isLast || f != j.nextReaders[field] {
		defer f.release()
	}
	data, err := f.read(r.cursor.req.Allocator, n, j.firstRow, wanted, j.rowLimit)
	if data != nil {
		defer data.Release()
	}
	for i := 0; i < len(f.chunks) && j.isLast && err == nil; i++ {
		err = f.chunks[i].verifyCounts(f.nextRow < r.numRows)
	}
	if data == nil || err != nil {
		return nil, err
	}
	return array.MakeFromData(data), nil
}

// read decodes spans that count from the row first.
func (f *fieldReader) read(mem memory.Allocator, n *schemaNode, first int, wanted rowRanges, limit *rowLimit) (*array.Data, error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	a := assembler{mem: mem, wanted: wanted, nextRow: f.nextRow - first, chunks: f.chunks, limit: limit}
	f.nextRow = first + wanted[len(wanted)-1].to
	data, lv, err := a.assemble(n)
	lv.release()
	return data, err
}

func (f *fieldReader) release() {
	for _, chunk := range f.chunks {
		chunk.release()
	}
}
