package iceberg

import (
	"fmt"
	"regexp"
	"slices"
	"sync"

	ice "github.com/apache/iceberg-go"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// replaceSpec makes the default partition spec the one that some terms describe. It adds a spec
// only if the table has no equal one. It must be called before the transaction reads anything.
func (tx *transaction) replaceSpec(terms []string) (err error) {
	meta := tx.base.meta
	names, _ := indexNames(tx.schema.columns)
	if tx.spec, err = parsePartitionTerms(terms, tx.schema.columns, names); err != nil {
		return err
	}
	lastID := meta.lastPartitionID
	for i := range tx.spec.Fields {
		f := &tx.spec.Fields[i]
		if f.FieldID = existingPartitionFieldID(meta.specs, *f); f.FieldID == 0 {
			lastID++
			f.FieldID = lastID
		}
	}
	canBeReused := func(old *partitionSpec) bool {
		return slices.EqualFunc(old.Fields, tx.spec.Fields, func(old, f partitionField) bool {
			return old.FieldID == f.FieldID && old.hasSameDefinition(f) && !names.conflictsWith(old)
		})
	}
	if i := slices.IndexFunc(meta.specs, canBeReused); i >= 0 {
		tx.reuseSpec(i)
	} else {
		tx.spec.ID = meta.nextSpecID()
		tx.next.appendTo("partition-specs", toJSON(tx.spec))
	}
	tx.next.set("default-spec-id", tx.spec.ID)
	tx.next.set("last-partition-id", lastID)
	return nil
}

// existingPartitionFieldID returns the ID of the newest field that has the source and the transform of f, or 0.
func existingPartitionFieldID(specs []*partitionSpec, f partitionField) int {
	for _, spec := range slices.Backward(specs) {
		if i := slices.IndexFunc(spec.Fields, f.hasSameDefinition); i >= 0 {
			return spec.Fields[i].FieldID
		}
	}
	return 0
}

// reuseSpec gives tx.spec the ID and the field names of one of the table's specs.
func (tx *transaction) reuseSpec(index int) {
	old := tx.base.meta.specs[index]
	tx.spec.ID = old.ID
	for i, f := range old.Fields {
		tx.spec.Fields[i].Name = f.Name
	}
	// Old and new files will share manifests, and a source column may have been promoted. So the old
	// entries must be read with the types of tx.spec too.
	base, meta := *tx.base, *tx.base.meta
	meta.specs = slices.Clone(meta.specs)
	meta.specs[index] = tx.spec
	base.meta = &meta
	tx.base, tx.reader = &base, base.newReader(tx.reader.files.ctx)
}

// parsePartitionTerms returns a spec whose fields have no IDs yet.
func parsePartitionTerms(terms []string, columns []field, names nameIndex) (*partitionSpec, error) {
	spec := &partitionSpec{Fields: []partitionField{}}
	for _, term := range terms {
		f, err := parsePartitionTerm(term, columns)
		if err != nil {
			return nil, connector.Errorf(connector.ErrInvalid, "partition %q: %v", term, err)
		}
		sameAvroName := func(other partitionField) bool { return avroName(other.Name) == avroName(f.Name) }
		if slices.ContainsFunc(spec.Fields, sameAvroName) || names.conflictsWith(f) {
			return nil, connector.Errorf(connector.ErrInvalid,
				"partition %q: its name, %q, is taken by a column or by another partition; rename that column, or leave one partition out", term, f.Name)
		}
		spec.Fields = append(spec.Fields, f)
	}
	return spec, nil
}

// transformCallPattern captures the name of a time transform, or the name and the number of another
// transform, and then the column.
var transformCallPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:(year|month|day|hour)\(|(bucket|truncate)\(\s*(\d+)\s*,)\s*(.+?)\s*\)$`)
})

// parsePartitionTerm parses a term such as "region", "day(at)" or "bucket(16, id)". A term that is
// the name of a column means that column, even if it looks like a call.
func parsePartitionTerm(term string, columns []field) (partitionField, error) {
	columnName, fieldName, transformText := term, term, "identity"
	if call := transformCallPattern().FindStringSubmatch(term); call != nil && indexOfFieldName(columns, term) < 0 {
		function, number := call[1]+call[2], call[3]
		columnName, fieldName, transformText = call[4], call[4]+"_"+function, function
		if number != "" {
			transformText += "[" + number + "]"
		}
	}
	i, err := column.Find(arrowSchema(columns), columnName)
	if err != nil {
		return partitionField{}, err
	}
	source := columns[i]
	transform, err := ice.ParseTransform(transformText)
	if err != nil || !canTransform(transform, source.Type) {
		return partitionField{}, fmt.Errorf("%s does not suit a column of type %s", transformText, source.Type.Type())
	}
	f := newPartitionField(source.ID, 0, fieldName, transform)
	f.bind(source.Type)
	return f, nil
}
