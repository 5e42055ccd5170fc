package ingest

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/internal/text/render"
)

// A rowComparer compares the rows of a file with the rows that the table has from it. That is slow,
// and is done only where the checksums in the log cannot answer a question.
type rowComparer struct {
	cfg     *runConfig
	table   *targetTable
	readers *readerFactory

	mu sync.Mutex // lets beginsWithStoredRows read the table for one file at a time
}

// isTruncated reports whether the table has the rows of a file from its last delivery, except
// for the last row, which is cut short.
func (c *rowComparer) isTruncated(ctx context.Context, f *file) (bool, error) {
	rows, ok := c.readForComparison(ctx, f)
	if !ok {
		return false, nil
	}
	previous := f.previous
	stored, end, err := c.table.scan(ctx, withStamps(previous.stamps()))
	if err != nil {
		return false, err
	}
	defer end()
	// With a key, the table lacks the rows that lost to others. Those cannot be compared.
	absent, unmatched := previous.rows(), rows.count
	lastIsCut, lastIsWhole := false, false
	for stored.Next() {
		err := forEachRow(stored.RecordBatch(), rows.fields, func(cells []string) {
			absent--
			if hash := rows.hash(cells); rows.counts[hash] > 0 {
				rows.counts[hash]--
				unmatched--
			} else if rows.last != nil {
				lastIsCut = lastIsCut || isCutFrom(rows.last, cells, rows.fields)
				lastIsWhole = lastIsWhole || slices.Equal(rows.last, cells)
			}
		})
		if err != nil {
			return false, err
		}
	}
	if err := stored.Err(); err != nil || unmatched > max(0, absent) {
		return false, err
	}
	if previous.lastRow == lastRowComplete { // The file's writer ends its lines, and 1.5 may be what is left of 1.50.
		return rows.last == nil || lastIsCut || lastIsWhole || unmatched < absent, nil
	}
	return rows.last == nil || lastIsCut && !lastIsWhole, nil
}

// comparedRows are the rows of a file, in a form in which stored rows can be looked up.
type comparedRows struct {
	fields []arrow.Field // the table's columns that the file has, in the file's order
	seed   maphash.Seed
	counts map[uint64]int32 // by hash, of the rows before the last line
	count  int64            // the sum of counts
	last   []string         // the cells of the last line, or nil if that is rejected
}

func (c *comparedRows) hash(cells []string) (hash uint64) {
	for _, cell := range cells {
		hash = maphash.Comparable(c.seed, [2]uint64{hash, maphash.String(c.seed, cell)})
	}
	return hash
}

func (c *comparedRows) add(cells []string) {
	if c.last != nil {
		c.counts[c.hash(c.last)]++
		c.count++
	}
	c.last = slices.Clone(cells)
}

// readForComparison returns false for a file that has no rows, or that does not fit the table. Loading it reports that.
func (c *rowComparer) readForComparison(ctx context.Context, f *file) (*comparedRows, bool) {
	r, err := c.readers.newReader(c.table.currentSchema())
	if err != nil {
		return nil, false
	}
	trial := &file{File: f.File, version: f.version, arrivalPath: f.arrivalPath, fingerprint: new(fingerprint), compareOnly: true}
	var o openedFile
	err = r.openFile(ctx, trial, &o)
	if o.content != nil {
		defer o.content.Close()
	}
	if err != nil || o.table == nil {
		return nil, false
	}
	rows := &comparedRows{seed: maphash.MakeSeed(), counts: map[uint64]int32{}}
	for _, inFile := range o.table.Layout().Schema.Fields() {
		if i := slices.Index(o.sources, inFile.Name); i >= 0 {
			if field := r.view.schema.Field(i); c.table.hasColumn(field.Name) && field.Type.ID() != arrow.EXTENSION { // A database may format JSON in its own way.
				rows.fields = append(rows.fields, field)
			}
		}
	}
	err = r.decode(ctx, trial, o, func(batch arrow.RecordBatch) error { return forEachRow(batch, rows.fields, rows.add) })
	if trial.endsRejected {
		rows.add(nil)
	}
	return rows, err == nil && len(rows.fields) > 0 && trial.Rows > 0 && (!trial.endsRejected || c.cfg.MaxRejects > 0)
}

// forEachRow formats some columns of each row of a batch. It reuses the slice of cells.
func forEachRow(batch arrow.RecordBatch, fields []arrow.Field, use func(cells []string)) error {
	formatters := make([]func([]byte, int) []byte, len(fields))
	for i, field := range fields {
		values, err := cast(batch.Column(batch.Schema().FieldIndices(field.Name)[0]), field.Type)
		if err != nil {
			return err
		}
		defer values.Release()
		if formatters[i], err = render.Text(values); err != nil {
			return err
		}
	}
	cells := make([]string, len(fields))
	var text []byte
	for row := range int(batch.NumRows()) {
		for i, format := range formatters {
			text = format(text[:0], row)
			cells[i] = string(text)
		}
		use(cells)
	}
	return nil
}

// isCutFrom reports whether a row is what would be read from the start of another row's line.
func isCutFrom(cut, whole []string, fields []arrow.Field) bool {
	for i, cell := range cut {
		if cell == whole[i] {
			continue
		}
		switch id := fields[i].Type.ID(); {
		case id == arrow.DATE32, id == arrow.TIMESTAMP, id == arrow.TIME64:
			if i > 0 { // The file may have any format, so only the cells before it can tell.
				cell = ""
			}
		case (arrow.IsDecimal(id) || arrow.IsFloating(id)) && strings.Contains(cell, "."):
			cell = strings.TrimSuffix(strings.TrimRight(cell, "0"), ".")
		}
		return strings.HasPrefix(whole[i], cell) && strings.Join(cut[i+1:], "") == ""
	}
	return false
}
