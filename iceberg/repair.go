package iceberg

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/berthdata/berth/internal/runtime/parallel"
)

// Iceberg's Java library, and so Spark, Trino and Flink, checks all of a table's metadata
// against the current schema, the old partition specs too. Each commit therefore brings what
// is left from earlier schemas into line. No repair changes the rows of any snapshot.

// repair is the last change to the next metadata. It records a note for each thing that it repairs.
func (d *draft) repair() error {
	d.repairNameMapping()
	d.dropAmbiguousSchemas()
	return d.repairSpecs()
}

func (d *draft) repairNameMapping() {
	if d.schema.ID == d.meta.currentSchema && isStale(d.mapping, d.schema.Fields) { // A change of schema has updated it already.
		d.next.setMapping(extendMapping(d.mapping, d.schema.Fields, true))
		d.note("the table's name mapping is updated to its current columns")
	}
}

// dropAmbiguousSchemas removes the old schemas in which two fields share a full name, once no snapshot has them.
func (d *draft) dropAmbiguousSchemas() {
	for _, old := range d.meta.schemas {
		if old.ID == d.schema.ID {
			continue
		}
		usesIt := func(s *snapshot) bool { return s.Schema != nil && *s.Schema == old.ID }
		if _, ambiguous := indexNames(old.Fields); ambiguous != "" && !slices.ContainsFunc(d.remainingSnapshots(), usesIt) {
			var schemas []document
			_ = json.Unmarshal(d.next["schemas"], &schemas) // They have been parsed before.
			d.next["schemas"] = jsonOf(slices.DeleteFunc(schemas, func(s document) bool { return string(s["schema-id"]) == strconv.Itoa(old.ID) }))
			d.note(fmt.Sprintf("the unused schema %d is removed, since %q names two of its fields and other engines refuse that", old.ID, ambiguous))
		}
	}
}

// remainingSnapshots returns the table's snapshots that the commit does not expire. It
// always includes the current one, which stands for the files that a new snapshot carries over.
func (d *draft) remainingSnapshots() []*snapshot {
	var next []logEntry
	if json.Unmarshal(d.next["snapshots"], &next) != nil {
		return d.meta.snapshots
	}
	remains := map[int64]bool{d.snapshot.id(): true}
	for _, s := range next {
		remains[s.Snapshot] = true
	}
	return slices.DeleteFunc(slices.Clone(d.meta.snapshots), func(s *snapshot) bool { return !remains[s.ID] })
}

// A specRepair collects the changes to the partition specs of the next metadata.
type specRepair struct {
	*draft
	columns     nameIndex
	owners      map[string]int // the partition field ID that has each name
	lastFieldID int
	changed     map[int][]partitionField // by spec ID
}

// repairSpecs voids the fields of old specs whose source column has been dropped, and renames
// the fields whose name belongs to a column or to a newer partition field.
func (d *draft) repairSpecs() (err error) {
	specs := []*spec{d.spec} // The newest first, since those keep their names.
	for _, s := range slices.Backward(d.meta.specs) {
		if s.ID != d.spec.ID {
			specs = append(specs, s)
		}
	}
	if find(specs, func(s *spec) bool { return len(s.Fields) > 0 }) == nil {
		return nil
	}
	r := specRepair{draft: d, owners: map[string]int{}, lastFieldID: lastPartitionFieldID(d.meta.lastPartition, specs), changed: map[int][]partitionField{}}
	r.columns, _ = indexNames(d.schema.Fields)
	for _, s := range specs {
		fields := slices.Clone(s.Fields)
		if err := r.voidOrphans(s, fields); err != nil {
			return err
		}
		r.renameConflicts(s, fields)
	}
	return r.store()
}

// voidOrphans changes the fields of an old spec that have lost their source.
//
// A field cannot simply be removed, since manifest lists summarize partitions by position. A void
// field needs a source too, so it borrows one. It gets a new ID, so that readers no longer find its old values.
func (r *specRepair) voidOrphans(s *spec, fields []partitionField) error {
	isOrphan := func(f partitionField) bool { return routeTo(r.schema.Fields, f.Source) == nil }
	orphans := slices.DeleteFunc(slices.Clone(fields), func(f partitionField) bool { return !isOrphan(f) })
	if s == r.spec || len(orphans) == 0 {
		return nil
	}
	if !r.canVoid(s, orphans) {
		r.note(fmt.Sprintf("the old partition field %q has lost its column, and snapshots may still need its values; "+
			"Iceberg's Java library may be unable to scan the table until those expire", orphans[0].Name))
		return r.ctx.Err()
	}
	for i, f := range fields {
		source, ok := borrowSource(r.schema.Fields, f.result)
		if !ok || !isOrphan(f) {
			continue
		}
		r.lastFieldID++
		fields[i] = partitionField{Source: source, ID: r.lastFieldID, Name: r.freeName(f.Name, r.lastFieldID), Transform: "void"}
		r.owners[fields[i].Name], r.changed[s.ID] = r.lastFieldID, fields
		if f.Transform != "void" {
			r.note(fmt.Sprintf("the old partition field %q becomes void, since its column is gone and other engines could not scan the table", f.Name))
		}
	}
	return nil
}

// borrowSource returns the ID of a primitive column. It prefers the type that the old partition
// summaries have, and then bytes or text, so that an engine which shows those summaries can decode them.
func borrowSource(columns []field, summaries dataType) (id int, found bool) {
	for _, suits := range []func(field) bool{
		func(f field) bool { return f.Type.name == summaries.name },
		func(f field) bool { return f.Type.name == "binary" || f.Type.name == "string" },
		func(f field) bool { return f.Type.fields == nil },
	} {
		if i := slices.IndexFunc(columns, suits); i >= 0 {
			return columns[i].ID, true
		}
	}
	for _, f := range columns {
		if f.Type.name == "struct" && !found {
			id, found = borrowSource(f.Type.fields, summaries)
		}
	}
	return id, found
}

// canVoid tells whether every snapshot has the same rows without the values of some partition
// fields. If the manifests cannot be read, that is not known, and the commit goes ahead without the repair.
func (r *specRepair) canVoid(s *spec, fields []partitionField) bool {
	errNeeded := errors.New("rows depend on the partition values")
	seen := map[string]bool{}
	err := parallel.InOrder(r.ctx, r.remainingSnapshots(), r.manifests, func(_ *snapshot, list []*manifest) error {
		for _, m := range list {
			if seen[m.location] || m.spec >= 0 && m.spec != s.ID {
				continue
			}
			seen[m.location] = true
			entries, err := r.entries(m)
			if err != nil {
				return err
			}
			if slices.ContainsFunc(entries, func(e *entry) bool { return e.spec.ID == s.ID && e.needsPartitionValues(fields) }) {
				return errNeeded
			}
		}
		return nil
	}, nil)
	return err == nil
}

// needsPartitionValues tells whether reading a file may depend on its values for some partition fields.
// An equality delete applies only within its partition, and an imported file may get a column from it.
func (e *entry) needsPartitionValues(fields []partitionField) bool {
	return slices.ContainsFunc(fields, func(f partitionField) bool {
		if e.content == equalityContent {
			return f.Transform != "void"
		}
		return e.content == dataContent && f.Transform == "identity" && !e.holdsItsPartitionValue(f)
	})
}

// holdsItsPartitionValue tells whether a data file's metrics show the source column of an identity partition, in agreement with the partition.
func (e *entry) holdsItsPartitionValue(f partitionField) bool {
	nulls, hasColumn := lookUp(e.nulls, f.Source)
	if !hasColumn || f.kind == "" {
		return false
	}
	v, _ := e.identityValue(field{ID: f.Source})
	if v == nil {
		return nulls == e.rows
	}
	storedLow, _ := lookUp(e.lows, f.Source)
	storedHigh, _ := lookUp(e.highs, f.Source)
	low, high := f.source.load(storedLow), f.source.load(storedHigh)
	return nulls == 0 && (low == nil || f.source.compare(low, v) <= 0) && (high == nil || f.source.compare(v, high) <= 0)
}

// renameConflicts is safe because manifests are read by field ID.
func (r *specRepair) renameConflicts(s *spec, fields []partitionField) {
	for i, f := range fields {
		if r.columns.conflictsWith(f) || cmp.Or(r.owners[f.Name], f.ID) != f.ID {
			fields[i].Name, r.changed[s.ID] = r.freeName(f.Name, f.ID), fields
			r.note(fmt.Sprintf("the partition field %q of spec %d is renamed to %q, since its name is taken and other engines refuse that", f.Name, s.ID, fields[i].Name))
		}
		r.owners[fields[i].Name] = f.ID
	}
}

// freeName appends the ID of a partition field to its name, as Java does to one that it voids.
func (r *specRepair) freeName(name string, id int) string {
	for {
		name += "_" + strconv.Itoa(id)
		if _, isColumn := r.columns[name]; !isColumn && cmp.Or(r.owners[name], id) == id {
			return name
		}
	}
}

// store writes the changed specs into the next metadata, and keeps the keys that this package does not know.
func (r *specRepair) store() (err error) {
	if len(r.changed) == 0 {
		return nil
	}
	var specs []document
	get(r.next, "partition-specs", &specs, &err)
	for _, s := range specs {
		var id int
		var stored []document
		get(s, "spec-id", &id, &err)
		if get(s, "fields", &stored, &err); err != nil || len(stored) != len(r.changed[id]) {
			continue
		}
		for i, f := range r.changed[id] {
			stored[i]["source-id"], stored[i]["field-id"] = jsonOf(f.Source), jsonOf(f.ID)
			stored[i]["name"], stored[i]["transform"] = jsonOf(f.Name), jsonOf(f.Transform)
		}
		s["fields"] = jsonOf(stored)
	}
	if err != nil {
		return r.badMetadata("%v", err)
	}
	r.next["partition-specs"], r.next["last-partition-id"] = jsonOf(specs), jsonOf(r.lastFieldID)
	return nil
}
