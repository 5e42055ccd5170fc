package ingest

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/render"
)

// A download that breaks off leaves the start of a file, most often with its last line cut short. The log
// has only a checksum of what was loaded, which cannot tell whether a shorter file is the start of it. So
// a file that has become shorter and has no final line break is compared with its rows in the table.

// failTruncated fails the files that would replace their rows with fewer rows and a cut one. Append
// replaces no rows, and takes back a cut one when the file is whole again.
func (t *table) failTruncated(ctx context.Context) error {
	if t.AllowEmpty || t.Mode == Append || !t.own || !t.isTracked() {
		return nil
	}
	for _, f := range t.files {
		was := f.earlier
		if f.Status != "" || f.copyOf != nil || !t.losesContent(f) || was.gone || was.is(f) || was.Archive != "" && t.ArchiveTo != "" {
			continue
		}
		if how := t.framingOf(f.Path); !how.text || how.compression == "" && f.Size >= was.content.Size {
			continue
		}
		found := f.fingerprint
		if found == nil { // A full refresh has not read the file yet.
			found, _, _ = t.peek(ctx, f, prefixes{})
		}
		if f.Status != "" || found == nil || found.body.Size >= was.content.Size || strings.TrimSpace(found.openLine) == "" {
			continue
		}
		truncated, err := t.isTruncated(ctx, f)
		if err != nil {
			return err
		} else if !truncated {
			continue
		}
		if rotated, err := t.wasRotated(ctx, was); err != nil {
			return err
		} else if !rotated {
			f.fail(&connector.ParseError{File: f.Path, Reason: "ends in the middle of a line, and is only the start of what was loaded from it, " +
				"so the rows that it had are kept; fetch the file again, or if it is meant to be so, end it with a line break or set allow_empty"})
		}
	}
	return context.Cause(ctx)
}

// isTruncated reports whether the table has the rows of a file from its last delivery, except
// for the last row, which is cut short.
func (t *table) isTruncated(ctx context.Context, f *file) (bool, error) {
	rows, ok := t.readForComparison(ctx, f)
	if !ok {
		return false, nil
	}
	was := f.earlier
	stored, end, err := t.to.scan(ctx, t.name, withStamps(was.stamps()))
	if err != nil {
		return false, err
	}
	defer end()
	// With a key, the table lacks the rows that lost to others. Those cannot be compared.
	absent, unmatched := was.rows(), rows.count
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
	if was.lastRow == lastRowComplete { // The file's writer ends its lines, and 1.5 may be what is left of 1.50.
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
func (t *table) readForComparison(ctx context.Context, f *file) (*comparedRows, bool) {
	r, err := t.reader(t.currentShape())
	if err != nil {
		return nil, false
	}
	trial := &file{File: f.File, version: f.version, origin: f.origin, fingerprint: new(fingerprint), trial: true}
	var o opened
	err = r.prepare(ctx, trial, &o)
	if o.content != nil {
		defer o.content.Close()
	}
	if err != nil || o.table == nil {
		return nil, false
	}
	rows := &comparedRows{seed: maphash.MakeSeed(), counts: map[uint64]int32{}}
	for _, inFile := range o.table.Layout().Schema.Fields() {
		if i := slices.Index(o.sources, inFile.Name); i >= 0 {
			if field := r.schema.Field(i); t.hasColumn(field.Name) && field.Type.ID() != arrow.EXTENSION { // A database may format JSON in its own way.
				rows.fields = append(rows.fields, field)
			}
		}
	}
	err = r.decode(ctx, trial, o, func(batch arrow.RecordBatch) error { return forEachRow(batch, rows.fields, rows.add) })
	if trial.endsRejected {
		rows.add(nil)
	}
	return rows, err == nil && len(rows.fields) > 0 && trial.Rows > 0 && (!trial.endsRejected || t.MaxRejects > 0)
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
