package union

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// inferSchema chooses the table's columns from its sample and its partitions. The options in the
// layout make every text member parse its cells as those types.
func inferSchema(in Input, s *sample, partitions partitionList) (*tableSchema, formats.Layout, error) {
	b := schemaBuilder{in: in, sample: s, layout: formats.Layout{Rows: -1, Virtual: virtualFields, Options: in.Options}}
	b.layout.Options.Inferred = nil
	for _, column := range s.columns {
		if err := b.addStored(column); err != nil {
			return nil, formats.Layout{}, err
		}
	}
	numStored := len(b.fields)
	for _, p := range partitions {
		if s.byName[p.name] != nil {
			continue // The files have a column of this name, and their values win.
		}
		if err := b.addPartition(p); err != nil {
			return nil, formats.Layout{}, err
		}
	}

	b.layout.Schema = arrow.NewSchema(b.fields, nil)
	b.layout.Notes = s.notes.format(in.Members)
	if len(s.members) < len(in.Members) {
		b.layout.Notes = append(b.layout.Notes, fmt.Sprintf(
			"the columns were inferred from %d of the %d files; with a sample of -1, every file is inspected", len(s.members), len(in.Members)))
	}
	paths := pathColumns{members: in.Members, base: in.Base, partitions: partitions}
	return newTableSchema(b.fields, numStored, paths), b.layout, nil
}

// A schemaBuilder collects the fields of a table, and what its layout says about each.
type schemaBuilder struct {
	in     Input
	sample *sample
	fields []arrow.Field
	layout formats.Layout
}

// addStored adds a column that is read from the files.
func (b *schemaBuilder) addStored(column *sampledColumn) error {
	if err := b.resolveAmbiguousPoints(column); err != nil {
		return err
	}
	field := column.field
	field.Type = column.commonType()
	// textType is the type in which text members parse the column. It is zero if there is none.
	textType, err := connector.TypeOf(field.Type)
	if err == nil && column.inferredInText {
		field.Type = textType.Arrow()
	}
	if textType.HoldsJSON() {
		field.Type = b.resolveNested(column, field.Type, textType)
	}
	// A member that lacks the column has NULLs in it, and so may one that was not inspected.
	inspected := len(b.sample.members) - len(b.sample.failed)
	if column.numMembers < inspected || inspected < len(b.in.Members) {
		field.Nullable = true
	}

	b.fields = append(b.fields, field)
	b.layout.InferredFields = append(b.layout.InferredFields, column.inferredInText)
	if textType.Kind() != 0 {
		b.recordInferred(field.Name, textType)
	}
	// Drop the notes in which single members announce a type that the table has overruled.
	if textType == connector.String {
		b.sample.notes.dropWithPrefix(fmt.Sprintf("column %q is read as numbers", field.Name))
	} else {
		b.sample.notes.dropWithPrefix(fmt.Sprintf("column %q is read as text", field.Name))
	}
	return nil
}

// resolveAmbiguousPoints handles a column in which 3.000 may mean three or three thousand.
// If its type is inferred, the column becomes text. If it must be a number, that is an error.
func (b *schemaBuilder) resolveAmbiguousPoints(column *sampledColumn) error {
	if column.hasDecimalMark || !column.numbers.Ambiguous() {
		return nil
	}
	name := column.field.Name
	if column.explicitType != nil || !column.inferredInText {
		return b.in.Members[column.firstAmbiguousMember].errorf(name, "%s", ambiguousPointReason)
	}
	if column.inferredType.ID() != arrow.STRING {
		column.inferredType = arrow.BinaryTypes.String
		b.sample.notes.add(column.firstAmbiguousMember, []string{fmt.Sprintf("column %q is read as text: it %s", name, ambiguousPointReason)})
	}
	return nil
}

// resolveNested returns the field type for a column that holds JSON. Under Options.Nested, that is
// the struct or map type on which the sampled members agree, if they do. The choice is recorded
// in Options.NestedTypes, so that every text member reads the column in the same way.
func (b *schemaBuilder) resolveNested(column *sampledColumn, fieldType arrow.DataType, textType connector.Type) arrow.DataType {
	name := column.field.Name
	if _, isDeclared := typeIn(b.in.Options.Columns, name); isDeclared || column.nestedType == nil {
		return fieldType
	}
	nestedType, err := connector.NestedTypeOf(column.nestedType)
	if err != nil || !nestedType.IsNested() {
		nestedType = textType
	} else if column.inferredInText || !arrow.TypeEqual(column.nestedType, fieldType) {
		fieldType = nestedType.Arrow()
	}
	b.layout.Options.NestedTypes = append(b.layout.Options.NestedTypes, connector.Column{Name: name, Type: nestedType})
	return fieldType
}

// addPartition adds a column whose values come from the names of folders.
func (b *schemaBuilder) addPartition(p *partition) error {
	typ, err := p.chooseType(b.in)
	if err != nil {
		return err
	}
	if err := p.parseValues(b.in.Members, typ); err != nil {
		return err
	}
	b.fields = append(b.fields, arrow.Field{Name: p.name, Type: typ.Arrow(), Nullable: true})
	if p.hasValues() {
		b.recordInferred(p.name, typ)
	}
	return nil
}

func (b *schemaBuilder) recordInferred(name string, typ connector.Type) {
	b.layout.Options.Inferred = append(b.layout.Options.Inferred, connector.Column{Name: name, Type: typ})
}
