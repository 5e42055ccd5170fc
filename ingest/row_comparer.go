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

// isTruncated reports whether a file is only the start of its previous [delivery]. That is so if the table
// has each of the file's rows from that delivery, and the file's last line is a stored row that is cut short.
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
	// absent counts the delivery's rows that are not in the table. With a key, those are the rows that lost
	// to others, and they cannot be compared. unmatched counts the file's rows that are not in the table.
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
	if previous.lastRow == lastRowComplete { // The file's writer ends each line, so even a whole value is suspect: 1.5 may be the start of 1.50.
		return rows.last == nil || lastIsCut || lastIsWhole || unmatched < absent, nil
	}
	isOnlyCut := lastIsCut && !lastIsWhole
	return rows.last == nil || isOnlyCut, nil
}

// comparedRows are the rows of a file, in a form in which stored rows can be looked up.
type comparedRows struct {
	fields []arrow.Field // the table's columns that the file has, in the file's order
	seed   maphash.Seed
	counts map[uint64]int32 // by hash, of the rows before the last line
	count  int64            // the sum of counts
	last   []string         // the cells of the last line, or nil if that line is rejected
}

func (c *comparedRows) hash(cells []string) (hash uint64) {
	for _, cell := range cells {
		hash = maphash.Comparable(c.seed, [2]uint64{hash, maphash.String(c.seed, cell)})
	}
	return hash
}

// add makes cells the last row, and counts the row that was last until now.
func (c *comparedRows) add(cells []string) {
	if c.last != nil {
		c.counts[c.hash(c.last)]++
		c.count++
	}
	c.last = slices.Clone(cells)
}

// readForComparison reads all the rows of a file. It returns false for a file that has no rows or does not
// fit the table, which is reported when the file is loaded.
func (c *rowComparer) readForComparison(ctx context.Context, f *file) (*comparedRows, bool) {
	r, err := c.readers.newReader(c.table.currentSchema())
	if err != nil {
		return nil, false
	}
	scratch := f.forComparison()
	var o openedFile
	err = r.openFile(ctx, scratch, &o)
	defer o.close()
	if err != nil || o.table == nil {
		return nil, false
	}
	rows := &comparedRows{seed: maphash.MakeSeed(), counts: map[uint64]int32{}}
	for _, inFile := range o.table.Layout().Schema.Fields() {
		i := slices.Index(o.sources, inFile.Name)
		if i < 0 {
			continue
		}
		// JSON is left out, since a database may format it in its own way.
		if field := r.view.schema.Field(i); c.table.hasColumn(field.Name) && field.Type.ID() != arrow.EXTENSION {
			rows.fields = append(rows.fields, field)
		}
	}
	err = r.decode(ctx, scratch, o, func(batch arrow.RecordBatch) error { return forEachRow(batch, rows.fields, rows.add) })
	if scratch.endsRejected {
		rows.add(nil)
	}
	wouldLoad := err == nil && (!scratch.endsRejected || c.cfg.MaxRejects > 0)
	return rows, wouldLoad && len(rows.fields) > 0 && scratch.Rows > 0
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
			if i > 0 { // The file may write dates in any format, so only the cells before this one can tell.
				cell = ""
			}
		case (arrow.IsDecimal(id) || arrow.IsFloating(id)) && strings.Contains(cell, "."):
			cell = strings.TrimSuffix(strings.TrimRight(cell, "0"), ".")
		}
		return strings.HasPrefix(whole[i], cell) && strings.Join(cut[i+1:], "") == ""
	}
	return false
}
