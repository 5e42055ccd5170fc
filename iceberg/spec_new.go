package iceberg

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// divide makes the default spec that of some terms. It adds a spec only if the table has no equal one.
func (d *draft) divide(terms []string) error {
	d.spec = &spec{Fields: []partitionField{}}
	columns, _ := indexNames(d.schema.Fields)
	last := lastPartitionFieldID(d.meta.lastPartition, d.meta.specs)
	for _, term := range terms {
		f, err := d.parseTerm(term)
		if err != nil {
			return connector.Errorf(connector.ErrInvalid, "partition %q: %v", term, err)
		}
		sameInManifests := func(other partitionField) bool { return avroName(other.Name) == avroName(f.Name) }
		if slices.ContainsFunc(d.spec.Fields, sameInManifests) || columns.conflictsWith(f) {
			return connector.Errorf(connector.ErrInvalid,
				"partition %q: its name, %q, is taken by a column or by another partition; rename that column, or leave one partition out", term, f.Name)
		}
		if f.ID = d.meta.partitionFieldID(f); f.ID == 0 {
			last++
			f.ID = last
		}
		d.spec.Fields = append(d.spec.Fields, f)
	}
	if i := slices.IndexFunc(d.meta.specs, func(s *spec) bool { return s.canStandFor(d.spec, columns) }); i >= 0 {
		d.reuseSpec(i)
	} else {
		for _, s := range d.meta.specs {
			d.spec.ID = max(d.spec.ID, s.ID+1)
		}
		d.next.push("partition-specs", jsonOf(d.spec))
	}
	d.next["default-spec-id"], d.next["last-partition-id"] = jsonOf(d.spec.ID), jsonOf(last)
	return nil
}

// lastPartitionFieldID returns the greatest ID that was given out. The recorded one may be missing, or lag.
func lastPartitionFieldID(recorded int, specs []*spec) int {
	for _, s := range specs {
		for _, f := range s.Fields {
			recorded = max(recorded, f.ID)
		}
	}
	return recorded
}

// partitionFieldID returns the ID of the newest partition field that has the source and the transform of f, or 0.
func (m *metadata) partitionFieldID(f partitionField) int {
	for _, s := range slices.Backward(m.specs) {
		for _, old := range s.Fields {
			if old.Source == f.Source && old.Transform == f.Transform {
				return old.ID
			}
		}
	}
	return 0
}

// canStandFor tells whether s has the fields of a new spec, under names that suit the new columns.
func (s *spec) canStandFor(next *spec, columns nameIndex) bool {
	return slices.EqualFunc(s.Fields, next.Fields, func(old, f partitionField) bool {
		return old.ID == f.ID && old.Source == f.Source && old.Transform == f.Transform && !columns.conflictsWith(old)
	})
}

// reuseSpec gives the draft's spec the ID and the names of one of the table's. It also takes
// that one's place, since old and new files share manifests, and a source may have been widened.
func (d *draft) reuseSpec(index int) {
	old := d.meta.specs[index]
	d.spec.ID = old.ID
	for i, f := range old.Fields {
		d.spec.Fields[i].Name = f.Name
	}
	table, meta := *d.Table, *d.meta
	meta.specs = slices.Clone(meta.specs)
	meta.specs[index], table.meta, d.Table = d.spec, &meta, &table
}

// parseTerm takes the name of a column before its reading as a call.
func (d *draft) parseTerm(term string) (partitionField, error) {
	columns := arrowSchema(d.schema.Fields)
	name, f := term, partitionField{Name: term, Transform: "identity"}
	call := regexp.MustCompile(`^(?:(year|month|day|hour)\(|(bucket|truncate)\(\s*(\d+)\s*,)\s*(.+?)\s*\)$`).FindStringSubmatch(term)
	if call != nil && !columns.HasField(term) {
		name, f.Name, f.Transform = call[4], call[4]+"_"+call[1]+call[2], call[1]
		if call[2] != "" {
			f.Transform = call[2] + "[" + call[3] + "]"
		}
	}
	i, err := column.Find(columns, name)
	if err != nil {
		return f, err
	}
	source := d.schema.Fields[i]
	if f.Source, f.transform = source.ID, parseTransform(f.Transform, source.Type); f.kind == "" {
		return f, fmt.Errorf("%s does not suit a column of type %s", f.Transform, source.Type.name)
	}
	return f, nil
}
