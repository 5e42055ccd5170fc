package parquet

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

const (
	// targetBatchBytes is the size that a batch should decode to.
	targetBatchBytes = 8 << 20

	// maxBatchBytes is the size that a batch may reach if every row has the longest value of each dictionary.
	maxBatchBytes = 32 << 20

	maxBatchRows = 1 << 20

	// longDictionaryValue is the longest dictionary value that every row is assumed to have, in the
	// worst case. If a dictionary has a longer one, a chunkSizer finds the rows that use it.
	longDictionaryValue = 1 << 10
)

// A rowGroupReader cuts one row group into batch jobs. Rows are counted from the start of the group.
type rowGroupReader struct {
	cursor   *cursor
	firstRow int64 // the position in the file of the group's first row
	numRows  int

	pending   rowRanges      // the rows that may match, and that no job has taken yet
	readers   []*fieldReader // for the next job, one for each requested field
	latestJob jobProgress

	batchRows int64 // the usual length of a batch
	limiter   batchLimiter
	splitter  *pageSplitter // nil unless one field dominates the row group
}

// openRowGroup prepares a row group for reading. It returns nil if no page can match.
//
// It loads the dictionaries of variable-length columns, because those decide how many rows a batch
// can have. All other reading is left to the jobs.
func (c *cursor) openRowGroup(index int) (*rowGroupReader, error) {
	input, group := c.table.input, &c.table.footer.RowGroups[index]
	pending, err := c.table.newPruner(c.req).matchPages(group)
	if err != nil {
		return nil, err
	}
	if len(pending) == 0 {
		c.groupsSkipped.Add(1)
		return nil, nil
	}
	c.groupsRead.Add(1)

	r := &rowGroupReader{cursor: c, pending: pending, firstRow: c.table.firstRows[index], numRows: int(group.NumRows)}
	budget := columnBudget(input, group, c.fields)
	var prefetched chunkBuffer
	if c.req.Select == nil && len(c.table.footer.RowGroups) > 1 {
		prefetched = prefetchSmallChunks(input, group, c.fields)
	}
	var typicalRowBytes, worstRowBytes float64
	for _, field := range c.fields {
		reader := new(fieldReader)
		r.readers = append(r.readers, reader)
		for _, column := range field.leaves {
			chunk := newChunkReader(input, group, column, c.req.DecompressedBytes)
			chunk.pages.budget = budget
			if prefetched.data != nil {
				chunk.pages.buffer = new(prefetched)
			}
			if column.width == 0 && !chunk.needsNoDictionaryFrom(pending[0].from) {
				if err := chunk.loadDictionary(); err != nil {
					return nil, input.wrapError(err, field.field.Name)
				}
			}
			worstRowBytes += chunk.estimateRowBytes(group.NumRows)
			typicalRowBytes += chunk.rowBytes
			if chunk.pages.hasTightBudget() && chunk.dictionaryBytes > budget {
				chunk.evictDictionary()
			}
			reader.chunks = append(reader.chunks, chunk)
		}
	}
	r.batchRows = chooseBatchRows(group.NumRows, typicalRowBytes, worstRowBytes, budget)
	r.splitter = newPageSplitter(r.readers)
	r.limiter = newBatchLimiter(r.readers, input.Limits.RecordBytes)
	return r, nil
}

// chooseBatchRows returns the batch length that cuts a row group into equal batches of about
// targetBatchBytes.
func chooseBatchRows(groupRows int64, typicalRowBytes, worstRowBytes float64, columnBudget int) int64 {
	rows := targetBatchBytes / typicalRowBytes
	if columnBudget < maxColumnBudget {
		// Memory is tight. Pooled buffers come in powers of two, so stay just below such a size.
		const justBelow = 0.99
		powerOfTwo := math.Exp2(math.Floor(math.Log2(rows)))
		rows = powerOfTwo * justBelow
	} else if float64(groupRows) <= 2*rows {
		// Read a small group in one batch, because jobs on different groups never wait for each other.
		rows *= 2
	}
	rows = max(1, min(rows, maxBatchBytes/worstRowBytes, maxBatchRows))
	batches := (groupRows-1)/int64(rows) + 1
	return (groupRows-1)/batches + 1
}

// estimateRowBytes sets r.rowBytes, r.longestDictionaryValue and r.dictionaryOffsets. It returns
// the most that an average row could decode to, not counting dictionary values that are longer
// than longDictionaryValue.
func (r *chunkReader) estimateRowBytes(numRows int64) (worstCase float64) {
	isVariable := r.column.width == 0
	typical := float64(r.column.decodedWidth()) // This and worst are bytes per entry.
	if isVariable {
		typical = max(typical, float64(r.metadata.TotalUncompressedSize)/float64(r.metadata.NumValues))
	}
	worst := typical
	if dict := r.dictionary; isVariable && dict != nil && dict.Len > 0 {
		longest, offsets := int32(0), dict.Offsets()
		for i, end := range offsets[1:] {
			longest = max(longest, end-offsets[i])
		}
		r.longestDictionaryValue = int(longest)
		typical = max(typical, float64(dict.PlainSize(0, dict.Len)/dict.Len))
		if longest > longDictionaryValue {
			r.dictionaryOffsets = dict.CloneOffsets()
		} else {
			worst += float64(longest)
		}
	}
	if !r.column.isFlat() {
		typical += levelBytes
		worst += levelBytes
	}
	entriesPerRow := float64(r.metadata.NumValues) / float64(numRows)
	r.rowBytes = min(typical*entriesPerRow, maxBatchBytes)
	return worst * entriesPerRow
}

// nextJob returns the job for the next pending rows. To end the batch at a page boundary, it may
// take as few as half of the rows that it is asked for.
func (r *rowGroupReader) nextJob(rows int) *batchJob {
	numFields, firstRow := len(r.cursor.fields), r.pending[0].from
	job := &batchJob{
		jobProgress: newJobProgress(r.readers),
		group:       r,
		previous:    r.latestJob,
		firstRow:    firstRow,
		columns:     make([]arrow.Array, numFields),
		errs:        make([]error, numFields),
	}
	if r.splitter != nil && rows < r.pending[0].len() {
		if reader := r.splitter.split(firstRow+rows/2+1, firstRow+rows); reader != nil {
			r.readers = slices.Clone(r.readers)
			r.readers[r.splitter.field] = reader
			rows = reader.nextRow - firstRow
		}
	}
	job.numRows, job.nextReaders = rows, r.readers
	if rows == 1 {
		job.rowLimit = &rowLimit{row: r.firstRow + int64(firstRow) + 1, limit: int64(r.cursor.table.input.Limits.RecordBytes)}
	}
	r.pending[0].from += rows
	if r.pending[0].len() == 0 {
		r.pending = r.pending[1:]
	}
	job.isLast = len(r.pending) == 0
	r.latestJob = job.jobProgress
	return job
}
