package iceberg

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	ice "github.com/apache/iceberg-go"
)

// A repairer makes the last changes to the next metadata of a commit.
//
// Iceberg's Java library, and so Spark, Trino and Flink, checks all of a table's metadata against
// the current schema, including the old partition specs. Every commit therefore repairs what is
// left over from earlier schemas, and adds a note for each repair. No repair changes the rows of any snapshot.
type repairer struct {
	base      *table
	manifests *manifestReader
	notes     *noteList

	next   jsonObject
	schema *schema        // the current one after the commit
	spec   *partitionSpec // the default one after the commit
}

func newRepairer(tx *transaction) *repairer {
	return &repairer{base: tx.base, manifests: tx.reader.manifests, notes: tx.reader.notes, next: tx.next, schema: tx.schema, spec: tx.spec}
}

func (r *repairer) repair() error {
	r.repairNameMapping()
	r.dropAmbiguousSchemas()
	return r.repairSpecs()
}

func (r *repairer) repairNameMapping() {
	if r.schema.ID != r.base.meta.currentSchemaID {
		return // Replacing the schema has updated the mapping.
	}
	if isStaleMapping(r.base.mapping, r.schema.columns) {
		r.next.setNameMapping(extendMapping(r.base.mapping, r.schema.columns))
		r.notes.addf("the table's name mapping is updated to its current columns")
	}
}

// dropAmbiguousSchemas removes each old schema in which two fields share a full name, once no snapshot uses it.
func (r *repairer) dropAmbiguousSchemas() {
	for _, old := range r.base.meta.schemas {
		if old.ID == r.schema.ID {
			continue
		}
		_, ambiguous := indexNames(old.columns)
		usesIt := func(s *snapshot) bool { return s.SchemaID != nil && *s.SchemaID == old.ID }
		if ambiguous == "" || slices.ContainsFunc(r.remainingSnapshots(), usesIt) {
			continue
		}
		var schemas []jsonObject
		_ = r.next.get("schemas", &schemas) // parseMetadata has checked them.
		r.next.set("schemas", slices.DeleteFunc(schemas, func(s jsonObject) bool { return string(s["schema-id"]) == strconv.Itoa(old.ID) }))
		r.notes.addf("the unused schema %d is removed, since %q names two of its fields and other engines refuse that", old.ID, ambiguous)
	}
}

// remainingSnapshots returns the existing snapshots that the commit does not expire. It always
// includes the current one, which stands for the files that a new snapshot carries over.
func (r *repairer) remainingSnapshots() []*snapshot {
	var next []snapshotLogEntry // Only the IDs are needed.
	if r.next.get("snapshots", &next) != nil {
		return r.base.meta.snapshots
	}
	remains := map[int64]bool{r.base.snapshot.id(): true}
	for _, s := range next {
		remains[s.SnapshotID] = true
	}
	return slices.DeleteFunc(slices.Clone(r.base.meta.snapshots), func(s *snapshot) bool { return !remains[s.ID] })
}

// repairSpecs voids the fields of old specs whose source column has been dropped, and renames the
// fields whose name belongs to a column or to a newer partition field.
func (r *repairer) repairSpecs() error {
	specs := []*partitionSpec{r.spec} // The newest come first, so that they keep their names.
	for _, spec := range slices.Backward(r.base.meta.specs) {
		if spec.ID != r.spec.ID {
			specs = append(specs, spec)
		}
	}
	if !slices.ContainsFunc(specs, func(s *partitionSpec) bool { return len(s.Fields) > 0 }) {
		return nil
	}
	edits := newSpecEdits(r.schema.columns, max(r.base.meta.lastPartitionID, r.spec.lastFieldID()), r.notes)
	for _, spec := range specs {
		fields := slices.Clone(spec.Fields)
		orphans := slices.DeleteFunc(slices.Clone(fields), func(f partitionField) bool { return !edits.isOrphan(f) })
		switch {
		case spec == r.spec || len(orphans) == 0:
		case r.canVoid(spec, orphans):
			edits.voidOrphans(spec.ID, fields)
		default:
			r.notes.addf("the old partition field %q has lost its column, and snapshots may still need its values; "+
				"Iceberg's Java library may be unable to scan the table until those expire", orphans[0].Name)
			if err := r.manifests.files.ctx.Err(); err != nil {
				return err
			}
		}
		edits.renameConflicts(spec.ID, fields)
	}
	if err := edits.applyTo(r.next); err != nil {
		return r.base.meta.errDamaged("%v", err)
	}
	return nil
}

// canVoid reports whether every snapshot would have the same rows without the values of some
// partition fields. If a manifest cannot be read it returns false, and the commit goes ahead without the repair.
func (r *repairer) canVoid(spec *partitionSpec, fields []partitionField) bool {
	errNeeded := errors.New("rows depend on the partition values")
	seen := map[string]bool{}
	err := r.manifests.forEachList(r.remainingSnapshots(), func(_ *snapshot, list []ice.ManifestFile) error {
		for _, m := range list {
			specID := int(m.PartitionSpecID())
			if seen[m.FilePath()] || specID != spec.ID && specID != unknownSpecID {
				continue
			}
			seen[m.FilePath()] = true
			entries, err := r.manifests.liveEntries(m)
			if err != nil {
				return err
			}
			for _, e := range entries {
				if e.spec.ID == spec.ID && slices.ContainsFunc(fields, e.needsPartitionValue) {
					return errNeeded
				}
			}
		}
		return nil
	})
	return err == nil
}

// needsPartitionValue reports whether reading a file may depend on its value for a partition field.
// An equality delete applies only within its partition, and an imported file may take a column from it.
func (e *manifestEntry) needsPartitionValue(f partitionField) bool {
	switch e.ContentType() {
	case ice.EntryContentEqDeletes:
		return !f.isVoid()
	case ice.EntryContentData:
		return f.isIdentity() && !e.storesPartitionValue(f)
	}
	return false
}

// storesPartitionValue reports whether the metrics of a data file show that it has the source
// column of an identity partition, with values that agree with the partition.
func (e *manifestEntry) storesPartitionValue(f partitionField) bool {
	metrics, source := metricsOf(e), field{ID: f.SourceID(), Type: f.sourceType}
	nulls, hasColumn := metrics.nullCounts[source.ID]
	if !hasColumn || !f.isBound() {
		return false
	}
	value, _ := e.identityValue(source)
	if value == nil {
		return nulls == e.Count()
	}
	lower, upper := decodeLiteral(source.Type, metrics.lower[source.ID]), decodeLiteral(source.Type, metrics.upper[source.ID])
	return nulls == 0 && (lower == nil || compareLiterals(lower, value) <= 0) && (upper == nil || compareLiterals(value, upper) <= 0)
}

// specEdits collects the changes to the partition specs of the next metadata.
type specEdits struct {
	columns     []field
	columnNames nameIndex
	notes       *noteList

	fieldIDByName map[string]int // of the partition fields that have been visited
	lastFieldID   int
	changed       map[int][]partitionField // by spec ID
}

func newSpecEdits(columns []field, lastFieldID int, notes *noteList) *specEdits {
	names, _ := indexNames(columns)
	return &specEdits{
		columns: columns, columnNames: names, notes: notes,
		fieldIDByName: map[string]int{}, lastFieldID: lastFieldID, changed: map[int][]partitionField{},
	}
}

// isOrphan reports whether the source column of a partition field has been dropped.
func (s *specEdits) isOrphan(f partitionField) bool { return findField(s.columns, f.SourceID()) == nil }

// voidOrphans replaces, in place, the fields that have lost their source.
//
// A field cannot simply be removed, because manifest lists summarize partitions by position. A void
// field needs a source too, so it borrows one. It gets a new ID, so that readers no longer find its old values.
func (s *specEdits) voidOrphans(specID int, fields []partitionField) {
	for i, f := range fields {
		sourceID, found := borrowSource(s.columns, f.resultType)
		if !found || !s.isOrphan(f) {
			continue
		}
		s.lastFieldID++
		fields[i] = newPartitionField(sourceID, s.lastFieldID, s.freeName(f.Name, s.lastFieldID), ice.VoidTransform{})
		s.fieldIDByName[fields[i].Name] = s.lastFieldID
		s.changed[specID] = fields
		if !f.isVoid() {
			s.notes.addf("the old partition field %q becomes void, since its column is gone and other engines could not scan the table", f.Name)
		}
	}
}

// borrowSource returns the ID of a primitive field. It prefers the type of the old partition
// summaries, and then binary or string, so that an engine which shows those summaries can decode them.
func borrowSource(columns []field, summaryType ice.Type) (id int, found bool) {
	for _, suits := range []func(field) bool{
		func(f field) bool { return f.Type.Equals(summaryType) },
		func(f field) bool { return f.Type == ice.PrimitiveTypes.Binary || f.Type == ice.PrimitiveTypes.String },
		func(f field) bool { return !isNested(f.Type) },
	} {
		if i := slices.IndexFunc(columns, suits); i >= 0 {
			return columns[i].ID, true
		}
	}
	for _, f := range columns {
		if isStruct(f.Type) && !found {
			id, found = borrowSource(childrenOf(f.Type), summaryType)
		}
	}
	return id, found
}

// renameConflicts renames fields in place. That is safe because manifests are read by field ID.
func (s *specEdits) renameConflicts(specID int, fields []partitionField) {
	for i, f := range fields {
		if s.columnNames.conflictsWith(f) || s.namesAnotherField(f.Name, f.FieldID) {
			fields[i].Name = s.freeName(f.Name, f.FieldID)
			s.changed[specID] = fields
			s.notes.addf("the partition field %q of spec %d is renamed to %q, since its name is taken and other engines refuse that", f.Name, specID, fields[i].Name)
		}
		s.fieldIDByName[fields[i].Name] = f.FieldID
	}
}

func (s *specEdits) namesAnotherField(name string, fieldID int) bool {
	owner, taken := s.fieldIDByName[name]
	return taken && owner != fieldID
}

// freeName appends the ID of a partition field to its name, as Java does to a field that it voids.
func (s *specEdits) freeName(name string, fieldID int) string {
	for {
		name += "_" + strconv.Itoa(fieldID)
		if _, isColumn := s.columnNames[name]; !isColumn && !s.namesAnotherField(name, fieldID) {
			return name
		}
	}
}

// applyTo writes the changed specs into the next metadata, and keeps their unknown keys.
func (s *specEdits) applyTo(next jsonObject) error {
	if len(s.changed) == 0 {
		return nil
	}
	var specs []jsonObject
	if err := next.get("partition-specs", &specs); err != nil {
		return err
	}
	for _, spec := range specs {
		var specID int
		var stored []jsonObject
		if err := cmp.Or(spec.get("spec-id", &specID), spec.get("fields", &stored)); err != nil {
			return err
		}
		if len(stored) != len(s.changed[specID]) {
			continue
		}
		for i, f := range s.changed[specID] {
			stored[i].set("field-id", f.FieldID)
			stored[i].set("name", f.Name)
			stored[i].set("transform", f.Transform)
			if len(f.SourceIDs) == 1 { // A field may not have both keys.
				delete(stored[i], "source-ids")
				stored[i].set("source-id", f.SourceID())
			}
		}
		spec.set("fields", stored)
	}
	next.set("partition-specs", specs)
	next.set("last-partition-id", s.lastFieldID)
	return nil
}
