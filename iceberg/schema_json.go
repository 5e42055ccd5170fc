package iceberg

import (
	"encoding/json"
	"errors"
	"fmt"

	ice "github.com/apache/iceberg-go"
)

// This file converts schemas to and from JSON, in place of iceberg-go's own methods. Those read a
// default value as a float64, which changes a long above 2^53. They also refuse a whole schema for
// one type that they do not know, whereas Berth can still read the other columns.

type schemaJSON struct {
	Kind               string      `json:"type"` // always "struct"
	ID                 int         `json:"schema-id"`
	Fields             []fieldJSON `json:"fields"`
	IdentifierFieldIDs []int       `json:"identifier-field-ids,omitempty"`
}

func (s *schema) MarshalJSON() ([]byte, error) {
	return json.Marshal(schemaJSON{Kind: "struct", ID: s.ID, Fields: fieldsToJSON(s.columns), IdentifierFieldIDs: s.IdentifierFieldIDs})
}

// UnmarshalJSON leaves each field's InitialDefault as a json.RawMessage, or nil if it has none.
func (s *schema) UnmarshalJSON(data []byte) (err error) {
	var decoded schemaJSON
	if err := json.Unmarshal(data, &decoded); err != nil {
		return err
	}
	defer recoverLibraryPanic(&err)
	*s = *newSchema(decoded.ID, decoded.IdentifierFieldIDs, fieldsFromJSON(decoded.Fields))
	return nil
}

// recoverLibraryPanic is deferred around the calls of iceberg-go that panic on damaged input.
func recoverLibraryPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("it is malformed: %v", cause)
	}
}

type fieldJSON struct {
	ID             int             `json:"id"`
	Name           string          `json:"name"`
	Required       bool            `json:"required"`
	Type           typeJSON        `json:"type"`
	Doc            string          `json:"doc,omitempty"`
	InitialDefault json.RawMessage `json:"initial-default,omitempty"`
}

func fieldsToJSON(fields []field) []fieldJSON {
	encoded := make([]fieldJSON, len(fields))
	for i, f := range fields {
		encoded[i] = fieldJSON{ID: f.ID, Name: f.Name, Required: f.Required, Type: typeJSON{f.Type}, Doc: f.Doc, InitialDefault: initialDefault(f)}
	}
	return encoded
}

func fieldsFromJSON(decoded []fieldJSON) []field {
	if decoded == nil {
		return nil
	}
	fields := make([]field, len(decoded))
	for i, f := range decoded {
		fields[i] = field{ID: f.ID, Name: f.Name, Required: f.Required, Type: f.Type.Type, Doc: f.Doc}
		if f.Type.Type == nil {
			fields[i].Type = unsupportedType{}
		}
		if f.InitialDefault != nil {
			fields[i].InitialDefault = f.InitialDefault
		}
	}
	return fields
}

// initialDefault returns the value that a field has in the files written before it was added, or nil.
func initialDefault(f field) json.RawMessage {
	text, _ := f.InitialDefault.(json.RawMessage)
	return text
}

// A typeJSON is written as the name of a primitive type, or as a nestedTypeJSON.
type typeJSON struct{ ice.Type }

type nestedTypeJSON struct {
	Kind            string      `json:"type"`
	Fields          []fieldJSON `json:"fields,omitzero"`
	ElementID       int         `json:"element-id,omitempty"`
	Element         *typeJSON   `json:"element,omitempty"`
	ElementRequired *bool       `json:"element-required,omitempty"`
	KeyID           int         `json:"key-id,omitempty"`
	Key             *typeJSON   `json:"key,omitempty"`
	ValueID         int         `json:"value-id,omitempty"`
	Value           *typeJSON   `json:"value,omitempty"`
	ValueRequired   *bool       `json:"value-required,omitempty"`
}

func (t typeJSON) MarshalJSON() ([]byte, error) {
	nested := nestedTypeJSON{Kind: t.Type.Type()}
	switch t := t.Type.(type) {
	case *ice.StructType:
		nested.Fields = fieldsToJSON(t.FieldList)
	case *ice.ListType:
		nested.ElementID, nested.Element, nested.ElementRequired = t.ElementID, &typeJSON{t.Element}, &t.ElementRequired
	case *ice.MapType:
		nested.KeyID, nested.Key = t.KeyID, &typeJSON{t.KeyType}
		nested.ValueID, nested.Value, nested.ValueRequired = t.ValueID, &typeJSON{t.ValueType}, &t.ValueRequired
	default:
		return json.Marshal(t.Type())
	}
	return json.Marshal(nested)
}

func (t *typeJSON) UnmarshalJSON(data []byte) error {
	var name string
	if json.Unmarshal(data, &name) == nil {
		t.Type = parsePrimitiveType(name)
		return nil
	}
	var nested nestedTypeJSON
	if err := json.Unmarshal(data, &nested); err != nil {
		return err
	}
	switch {
	case nested.Kind == "struct":
		t.Type = &ice.StructType{FieldList: fieldsFromJSON(nested.Fields)}
	case nested.Kind == "list" && nested.Element != nil:
		t.Type = &ice.ListType{ElementID: nested.ElementID, Element: nested.Element.Type, ElementRequired: valueOr(nested.ElementRequired, false)}
	case nested.Kind == "map" && nested.Key != nil && nested.Value != nil:
		t.Type = &ice.MapType{
			KeyID: nested.KeyID, KeyType: nested.Key.Type,
			ValueID: nested.ValueID, ValueType: nested.Value.Type, ValueRequired: valueOr(nested.ValueRequired, false),
		}
	default:
		return errors.New("a type is malformed")
	}
	return nil
}

// parsePrimitiveType returns an unsupportedType if iceberg-go does not know the name.
func parsePrimitiveType(name string) ice.Type {
	for _, simple := range simpleTypes {
		if simple.iceberg.Type() == name {
			return simple.iceberg
		}
	}
	// iceberg-go parses a type only as part of a field.
	var f field
	if err := f.UnmarshalJSON(fmt.Appendf(nil, `{"id":1,"name":"f","required":false,"type":%s}`, toJSON(name))); err != nil {
		return unsupportedType{name: name}
	}
	return f.Type
}

// An unsupportedType stands for a type from a later version of the specification. A column of that
// type cannot be read, but keeps its type name when a schema is written again.
type unsupportedType struct{ name string }

func (t unsupportedType) Type() string               { return t.name }
func (t unsupportedType) String() string             { return t.name }
func (t unsupportedType) Equals(other ice.Type) bool { return other == ice.Type(t) }
