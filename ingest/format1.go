package ingest

import (
	"context"
	"hash/maphash"
	"path"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/text/render"
)

// Format 1 of the log identified a file by its bytes alone. That says nothing about the body of a file
// that is compressed, has a footer or is a JSON array. If such a file is unchanged, a run reads it once
// more and logs its body, which is its decompressed content up to the end of its last row. The code here
// handles a file that changed before its body could be logged.

// lacksBody reports whether the log does not identify the body of a [delivery].
func (d *delivery) lacksBody(s *spec) bool {
	return d.format1 && s.Mode != Replace && s.framingOf(d.lastPart.file).wrapsBody()
}

// recoverBody finds the body of a delivery in a file that still begins with the delivery's bytes.
func (p *planner) recoverBody(ctx context.Context, d *delivery, content connector.Object) error {
	if !d.lacksBody(p.cfg.spec) || content.Size() < d.content.Size {
		return nil
	}
	found, checksum, err := p.source.fingerprintOf(ctx, content, d.content.Size, p.cfg.framingOf(d.lastPart.file), prefixes{})
	if found != nil && checksum == d.content.Checksum {
		d.content, d.format1 = found.body, false
	}
	return err
}

// beginsWithStoredRows reports whether the first rows of a file are those that the table has from a
// delivery whose body is unknown. It compares them only in the modes that would otherwise load them twice.
func (c *rowComparer) beginsWithStoredRows(ctx context.Context, f *file, d *delivery) (bool, error) {
	wouldLoadTwice := c.cfg.Mode == Append && len(c.cfg.Key) == 0 && !c.table.startsOver()
	if !wouldLoadTwice || !d.lacksBody(c.cfg.spec) || d.rows() == 0 {
		return false, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	learned := c.table.currentSchema()
	r, err := c.readers.newReader(learned)
	if err != nil {
		return false, err
	}
	seed := maphash.MakeSeed()
	fields := r.view.schema.Fields()[:len(learned.Columns)]
	inFile := rowSum{seed: seed, fields: fields, left: d.rows()}
	inTable := inFile
	ignoreBadFile := func(*fileError) error { return nil } // Loading the file reports the error.
	err = r.read(ctx, []*file{f.forComparison()}, inFile.add, ignoreBadFile)
	if err != nil || inFile.left > 0 {
		return false, err
	}
	stored := c.table.rows(withStamps([]stamp{d.lastPart.stamp}))
	if err := stored(ctx, inTable.add); err != nil {
		return false, err
	}
	return inTable.left == 0 && inTable.sum == inFile.sum, nil
}

// A rowSum is a hash of some columns of a number of rows. It does not depend on the order of the rows.
type rowSum struct {
	seed   maphash.Seed
	fields []arrow.Field
	left   int64 // how many more rows it takes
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
		values.Release()
		if err != nil {
			return err
		}
	}
	for _, hash := range hashes {
		s.sum += hash
	}
	s.left -= int64(len(hashes))
	return nil
}

// matchByStoredRows matches the deliveries whose body is unknown by comparing rows. It tries only the
// files whose names differ from the delivery's by a compression or a number, as those of rotated logs do.
func (m *renameMatcher) matchByStoredRows(ctx context.Context) error {
	stem := func(name string) string {
		return path.Dir(name) + "/" + generationSuffix.ReplaceAllString(path.Base(name), "")
	}
	lost := map[string][]*delivery{}
	for _, d := range m.lostDeliveries(ctx) {
		if d.lacksBody(m.cfg.spec) {
			lost[stem(d.File)] = append(lost[stem(d.File)], d)
		}
	}
	if len(lost) == 0 {
		return nil
	}
	for _, f := range m.files.all {
		for _, d := range lost[stem(f.Path)] {
			if m.claimed[f] || !f.isPending() || m.matches[d] != nil || f.Path == d.File {
				continue
			}
			if same, err := m.comparer.beginsWithStoredRows(ctx, f, d); err != nil {
				return err
			} else if same {
				m.recordMatch(d, f)
			}
		}
	}
	return nil
}
