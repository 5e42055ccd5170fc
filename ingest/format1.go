package ingest

import (
	"context"
	"hash/maphash"
	"path"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/render"
)

// Format 1 of the log identified a file by its bytes alone. That says nothing about the body of
// a file that is compressed, has a footer or is a JSON array. Such a file is read once more while
// it is unchanged, and its body is logged. This file deals with one that changed before that.

// lacksBody reports whether the log does not identify the body of a delivery.
func (t *table) lacksBody(d *delivery) bool {
	return d.format1 && t.Mode != Replace && t.framingOf(d.last.file).wrapsBody()
}

// recoverBody finds the body of a delivery in a file that still begins with the delivery's bytes.
func (t *table) recoverBody(ctx context.Context, d *delivery, content connector.Object) error {
	if !t.lacksBody(d) || content.Size() < d.content.Size {
		return nil
	}
	found, checksum, err := t.fingerprintOf(ctx, content, d.content.Size, t.framingOf(d.last.file), prefixes{})
	if found != nil && checksum == d.content.Checksum {
		d.content, d.format1 = found.body, false
	}
	return err
}

// beginsWithStoredRows reports whether the first rows of a file are those that the table has from
// a delivery whose body is unknown. It looks only where the rows would otherwise be doubled.
func (t *table) beginsWithStoredRows(ctx context.Context, f *file, d *delivery) (bool, error) {
	if t.Mode != Append || len(t.Key) > 0 || t.fresh() || !t.lacksBody(d) || d.rows() == 0 {
		return false, nil
	}
	t.trials.Lock()
	defer t.trials.Unlock()
	sh := t.currentShape()
	r, err := t.reader(sh)
	if err != nil {
		return false, err
	}
	seed := maphash.MakeSeed()
	fields := r.schema.Fields()[:len(sh.Columns)]
	inFile, inTable := rowSum{seed: seed, fields: fields, left: d.rows()}, rowSum{seed: seed, fields: fields, left: d.rows()}
	trial := &file{File: f.File, version: f.version, origin: f.origin, fingerprint: new(fingerprint), trial: true}
	// If the file is bad, loading it reports that.
	if err := r.read(ctx, []*file{trial}, inFile.add, func(*fileError) error { return nil }); err != nil || inFile.left > 0 {
		return false, err
	}
	where := withStamps([]stamp{d.last.stamp})
	rows, end, err := t.to.scan(ctx, t.name, where)
	if err != nil {
		return false, err
	}
	defer end()
	for rows.Next() {
		if err := inTable.add(rows.RecordBatch()); err != nil {
			return false, err
		}
	}
	return inTable.left == 0 && inTable.sum == inFile.sum, rows.Err()
}

// A rowSum is a hash of some columns of a number of rows, which does not depend on their order.
type rowSum struct {
	seed   maphash.Seed
	fields []arrow.Field
	left   int64
	sum    uint64
}

func (s *rowSum) add(batch arrow.RecordBatch) error {
	hashes := make([]uint64, min(s.left, batch.NumRows()))
	var text []byte
	for _, field := range s.fields {
		at := batch.Schema().FieldIndices(field.Name)
		if at == nil || field.Type.ID() == arrow.EXTENSION { // A database may format JSON in its own way.
			continue
		}
		values, err := cast(batch.Column(at[0]), field.Type)
		if err != nil {
			return err
		}
		format, err := render.Text(values)
		for row := 0; err == nil && row < len(hashes); row++ {
			text = format(text[:0], row)
			hashes[row] = maphash.Comparable(s.seed, [2]uint64{hashes[row], maphash.Bytes(s.seed, text)})
		}
		if values.Release(); err != nil {
			return err
		}
	}
	for _, hash := range hashes {
		s.sum += hash
	}
	s.left -= int64(len(hashes))
	return nil
}

// byStoredRows finds a delivery whose body is unknown in a file whose name differs only by a
// compression or a number, as those of rotated logs do.
func (r *trail) byStoredRows(ctx context.Context) error {
	stem := func(name string) string {
		return path.Dir(name) + "/" + generation.ReplaceAllString(path.Base(name), "")
	}
	lost := map[string][]*delivery{}
	for _, d := range r.lost(ctx) {
		if r.lacksBody(d) {
			lost[stem(d.File)] = append(lost[stem(d.File)], d)
		}
	}
	if len(lost) == 0 {
		return nil
	}
	for _, f := range r.files {
		for _, d := range lost[stem(f.Path)] {
			if r.taken[f] || f.Status != "" || r.found[d] != nil || f.Path == d.File {
				continue
			}
			if same, err := r.beginsWithStoredRows(ctx, f, d); err != nil {
				return err
			} else if same {
				r.take(d, f)
			}
		}
	}
	return nil
}
