package iceberg

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/berthdata/berth/iceberg/internal/avro"
)

// manifestBytes is where a manifest ends, before it is compressed.
const manifestBytes = 8 << 20

// writeManifests stages entries of one spec and one content, and returns their manifests, the last first.
func (d *draft) writeManifests(s *snapshot, entries []*entry) (list []*manifest, _ error) {
	spec, content := entries[0].spec, min(entries[0].content, 1)
	if err := spec.checkWritable(); err != nil {
		return nil, err
	}
	schema := d.schemaFor(spec)
	properties := map[string]string{
		"format-version": "2", "content": []string{"data", "deletes"}[content],
		"schema": string(jsonOf(schema)), "schema-id": strconv.Itoa(schema.ID),
		"partition-spec": string(jsonOf(append([]partitionField{}, spec.Fields...))), "partition-spec-id": strconv.Itoa(spec.ID),
	}
	for len(entries) > 0 {
		m := &manifest{spec: spec.ID, content: content, sequence: s.Sequence, minSequence: s.Sequence, snapshot: s.ID}
		var b avro.Buffer
		n := 0
		for ; n < len(entries) && len(b) < manifestBytes; n++ {
			e := entries[n]
			if m.files[e.status], m.rows[e.status] = m.files[e.status]+1, m.rows[e.status]+e.rows; e.status == existing {
				m.minSequence = min(m.minSequence, e.sequence)
			}
			e.encode(&b, s.ID)
		}
		// This commit may void the fields of an old spec, after which summaries of their values could not be decoded.
		if m.live() > 0 || spec.ID == d.spec.ID {
			m.partitions = summarizeAll(entries[:n])
		}
		file := avro.File(manifestSchema(spec), properties, n, b)
		var err error
		if m.location, err = d.writeAvro(file); err != nil {
			return nil, err
		}
		m.size, list, entries = int64(len(file)), append(list, m), entries[n:]
	}
	slices.Reverse(list)
	return list, nil
}

// schemaFor returns the newest schema that has the sources of a spec and none of its other names, as that of a manifest must.
func (d *draft) schemaFor(s *spec) *schema {
	for _, candidate := range slices.Backward(append(slices.Clone(d.meta.schemas), d.schema)) {
		columns, _ := indexNames(candidate.Fields)
		misfits := func(f partitionField) bool {
			return routeTo(candidate.Fields, f.Source) == nil || columns.conflictsWith(f)
		}
		if !slices.ContainsFunc(s.Fields, misfits) {
			return candidate
		}
	}
	return d.schema
}

func (d *draft) writeAvro(file []byte) (location string, _ error) {
	w, location, err := d.newFile("metadata", ".avro")
	if err != nil {
		return "", err
	}
	_, err = w.Write(file)
	return location, cmp.Or(err, w.Close())
}

// summarizeAll takes entries of one spec. It gives all summaries or none, since
// one without bounds says that there are only NULLs.
func summarizeAll(entries []*entry) (all []partitionSummary) {
	for i, f := range entries[0].spec.Fields {
		s := summarize(entries, i, f.result)
		if f.result.isDisputed(s.low, s.high) {
			return nil
		}
		all = append(all, s)
	}
	return all
}

func summarize(entries []*entry, field int, t dataType) partitionSummary {
	s := partitionSummary{nans: new(false)}
	var low, high value
	for _, e := range entries {
		switch v := e.values[field]; {
		case v == nil:
			s.nulls = true
		case t.isNaN(v):
			*s.nans = true
		case low == nil:
			low, high = v, v
		case t.compare(v, low) < 0:
			low = v
		case t.compare(v, high) > 0:
			high = v
		}
	}
	s.low, s.high = t.store(low), t.store(high)
	return s
}

// writeManifestList returns its location.
func (d *draft) writeManifestList(s *snapshot, list []*manifest) (string, error) {
	var b avro.Buffer
	for _, m := range list {
		b.Text(m.location)
		for _, n := range []int64{
			m.size, int64(m.spec), m.content, m.sequence, m.minSequence, m.snapshot,
			m.files[added], m.files[existing], m.files[deleted], m.rows[added], m.rows[existing], m.rows[deleted],
		} {
			b.Int(n)
		}
		avro.List(&b, m.partitions, func(p partitionSummary) {
			if b.Bool(p.nulls); b.Some(p.nans != nil) {
				b.Bool(*p.nans)
			}
			encodeOptional(&b, p.low)
			encodeOptional(&b, p.high)
		})
		encodeOptional(&b, m.key)
	}
	return d.writeAvro(avro.File(manifestListSchema(), map[string]string{
		"format-version": "2", "snapshot-id": string(jsonOf(s.ID)),
		"parent-snapshot-id": string(jsonOf(s.Parent)), "sequence-number": string(jsonOf(s.Sequence)),
	}, len(list), b))
}
