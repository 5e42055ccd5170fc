package parquet

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
)

// An editedSchema is the schema and the footer of a file after a [formats.ColumnEdit].
type editedSchema struct {
	fields []editedField
	schema *schema
	footer meta.FileMetaData // its row groups are still the old ones
}

// An editedField is a top-level field of the new file.
type editedField struct {
	elements  []meta.SchemaElement // its part of the footer's schema
	node      *schemaNode
	old       *schemaNode // nil if the field is added
	isEncoded bool        // it is added or widened, so its chunks cannot be copied
}

func newEditedSchema(t *table, edit formats.ColumnEdit) (_ *editedSchema, err error) {
	s := &editedSchema{footer: t.footer}
	if s.fields, err = editFields(t, edit); err != nil {
		return nil, err
	}
	if len(s.fields) == 0 {
		return nil, formats.NoColumnLeftError(t.input.Name)
	}
	s.footer.Schema = joinElements(t.footer.Schema[0], s.fields)
	if s.schema, err = parseSchema(s.footer.Schema, t.input.Limits, nil); err != nil {
		return nil, err
	}
	for i := range s.fields {
		s.fields[i].node = s.schema.fields[i]
	}
	if err := s.setColumnOrders(t); err != nil {
		return nil, err
	}
	s.footer.KeyValueMetadata = editKeyValues(t.footer.KeyValueMetadata, edit, s.fields, t.input.Limits)
	s.schema.restoreStoredTypes(&s.footer, t.input.Limits.Columns)
	return s, s.checkCopiedTypes(t.input.Name)
}

// editFields returns the fields of the new file, without their nodes.
func editFields(t *table, edit formats.ColumnEdit) (fields []editedField, _ error) {
	remaining := t.footer.Schema[1:]
	for _, old := range t.schema.fields {
		elements := remaining[:subtreeLength(remaining)]
		remaining = remaining[len(elements):]
		name, kept := edit.NewName(old.field.Name)
		if !kept {
			continue
		}
		f := editedField{old: old, elements: renameElements(elements, name)}
		if wider, ok := edit.WiderType(old.field.Name); ok {
			widened := withType(old.field, wider.Arrow())
			widened.Name = name
			if f.isEncoded = !arrow.TypeEqual(old.field.Type, widened.Type); f.isEncoded {
				var err error
				if f.elements, err = appendField(nil, widened); err != nil {
					return nil, err
				}
			}
		}
		fields = append(fields, f)
	}
	for _, added := range edit.Add.Schema().Fields() {
		elements, err := appendField(nil, added)
		if err != nil {
			return nil, err
		}
		fields = append(fields, editedField{elements: elements, isEncoded: true})
	}
	return fields, nil
}

// subtreeLength returns how many elements describe the first one and all that is below it.
func subtreeLength(elements []meta.SchemaElement) (n int) {
	for pending := 1; pending > 0; n++ {
		pending += max(int(elements[n].NumChildren), 0) - 1
	}
	return n
}

// renameElements returns a copy of a field's elements under another name.
func renameElements(elements []meta.SchemaElement, name string) []meta.SchemaElement {
	elements = slices.Clone(elements)
	// In one old form of a list, the name of the repeated group says that the group is the element.
	if elements[0].Annotation().List != nil && len(elements) > 1 && elements[1].Name == elements[0].Name+"_tuple" {
		elements[1].Name = name + "_tuple"
	}
	elements[0].Name = name
	return elements
}

// joinElements returns the footer's schema of a file that has some fields.
func joinElements(root meta.SchemaElement, fields []editedField) []meta.SchemaElement {
	root.NumChildren = int32(len(fields))
	elements := []meta.SchemaElement{root}
	for _, f := range fields {
		elements = append(elements, f.elements...)
	}
	return elements
}

// withType returns a field with another type. At every depth, the fields that remain keep their IDs and
// stay required if they are.
func withType(field arrow.Field, to arrow.DataType) arrow.Field {
	old := field.Type
	field.Type = to
	if old.ID() != to.ID() {
		return field
	}
	switch to := to.(type) {
	case *arrow.StructType:
		children := to.Fields()
		for i, child := range children {
			if oldChild, ok := old.(*arrow.StructType).FieldByName(child.Name); ok {
				children[i] = withType(oldChild, child.Type)
			}
		}
		field.Type = arrow.StructOf(children...)
	case *arrow.MapType:
		oldMap := old.(*arrow.MapType)
		field.Type = arrow.MapOfFields(withType(oldMap.KeyField(), to.KeyType()), withType(oldMap.ItemField(), to.ItemType()))
	case *arrow.ListType:
		field.Type = arrow.ListOfField(withType(old.(*arrow.ListType).ElemField(), to.Elem()))
	}
	return field
}

// setColumnOrders gives each copied column the order in which its statistics were computed.
func (s *editedSchema) setColumnOrders(t *table) error {
	oldOrders := t.footer.ColumnOrders
	if len(oldOrders) == 0 {
		return nil
	}
	if len(oldOrders) != len(t.schema.leaves) {
		return t.input.wrapError(corruptf("the footer has %d column orders for %d columns", len(oldOrders), len(t.schema.leaves)), "")
	}
	s.footer.ColumnOrders = nil
	for _, f := range s.fields {
		for k := range f.node.leaves {
			order := meta.ColumnOrder{TypeOrder: meta.Present}
			if !f.isEncoded {
				order = oldOrders[f.old.leaves[k].index]
			}
			s.footer.ColumnOrders = append(s.footer.ColumnOrders, order)
		}
	}
	return nil
}

// checkCopiedTypes fails if a copied column would be read in another type or shape, as a duration
// would if the stored schema that has its unit could not be kept.
func (s *editedSchema) checkCopiedTypes(file string) error {
	readsAlike := func(old, next *leafColumn) bool {
		if old.isInt96() { // Its unit comes from its values, which are the same.
			return old.levelInfo == next.levelInfo && old.hasStoredType == next.hasStoredType
		}
		return old.levelInfo == next.levelInfo && arrow.TypeEqual(old.arrowType, next.arrowType)
	}
	for _, f := range s.fields {
		if !f.isEncoded && !slices.EqualFunc(f.old.leaves, f.node.leaves, readsAlike) {
			return connector.Errorf(connector.ErrUnsupported,
				"%s: the column %q would be read in another type, because the footer's record of it cannot be kept; store the table again first", file, f.old.field.Name)
		}
	}
	return nil
}

// sortingColumns returns the order of a row group by the new columns. It ends before the first column that is not copied.
func (s *editedSchema) sortingColumns(old []meta.SortingColumn) (sorting []meta.SortingColumn) {
	if len(old) == 0 {
		return nil
	}
	newIndexes := map[int32]int32{}
	for _, f := range s.fields {
		for k, leaf := range f.node.leaves {
			if !f.isEncoded {
				newIndexes[int32(f.old.leaves[k].index)] = int32(leaf.index)
			}
		}
	}
	for _, column := range old {
		var isCopied bool
		if column.ColumnIndex, isCopied = newIndexes[column.ColumnIndex]; !isCopied {
			break
		}
		sorting = append(sorting, column)
	}
	return sorting
}
