package iceberg

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet"
)

type schema struct {
	Type   string  `json:"type"` // "struct"
	ID     int     `json:"schema-id"`
	Fields []field `json:"fields"`

	Identifiers []int `json:"identifier-field-ids,omitempty"` // the fields of the primary key
}

type field struct {
	ID       int             `json:"id"`
	Name     string          `json:"name"`
	Required bool            `json:"required"`
	Type     dataType        `json:"type"`
	Doc      string          `json:"doc,omitempty"`
	Default  json.RawMessage `json:"initial-default,omitempty"` // for files older than the field
}

// A dataType is a primitive by its name, or a "struct", a "list" of one field or
// a "map" of two.
type dataType struct {
	name   string
	fields []field
	arrow  arrow.DataType // arrow.Null for a type that is not known
}

var primitives = []dataType{
	{name: "boolean", arrow: arrow.FixedWidthTypes.Boolean},
	{name: "int", arrow: arrow.PrimitiveTypes.Int32},
	{name: "long", arrow: arrow.PrimitiveTypes.Int64},
	{name: "float", arrow: arrow.PrimitiveTypes.Float32},
	{name: "double", arrow: arrow.PrimitiveTypes.Float64},
	{name: "date", arrow: arrow.FixedWidthTypes.Date32},
	{name: "time", arrow: connector.Time.Arrow()},
	{name: "timestamp", arrow: connector.Datetime.Arrow()},
	{name: "timestamptz", arrow: connector.Timestamp.Arrow()},
	{name: "timestamp_ns", arrow: connector.Datetime.WithDigits(9).Arrow()},
	{name: "timestamptz_ns", arrow: connector.Timestamp.WithDigits(9).Arrow()},
	{name: "string", arrow: arrow.BinaryTypes.String},
	{name: "uuid", arrow: extensions.NewUUIDType()},
	{name: "binary", arrow: arrow.BinaryTypes.Binary},
}

const maxPrecision = 38

func primitive(name string) dataType {
	if i := slices.IndexFunc(primitives, func(t dataType) bool { return t.name == name }); i >= 0 {
		return primitives[i]
	}
	var a, b int
	t, bare := dataType{name: name, arrow: arrow.Null}, strings.ReplaceAll(name, " ", "")
	if _, err := fmt.Sscanf(bare, "decimal(%d,%d)", &a, &b); err == nil && a <= maxPrecision && connector.Decimal(a, b).Validate() == nil {
		t.arrow = connector.Decimal(a, b).Arrow()
	} else if _, err := fmt.Sscanf(bare, "fixed[%d]", &a); err == nil && a > 0 {
		t.arrow = &arrow.FixedSizeBinaryType{ByteWidth: a}
	} else if strings.HasPrefix(name, "geometry") || strings.HasPrefix(name, "geography") {
		t.arrow = arrow.BinaryTypes.Binary // Well-known binary.
	}
	return t
}

func nested(name string, fields ...field) dataType {
	t, children := dataType{name: name, fields: fields}, arrowFields(fields)
	switch name {
	case "list":
		t.arrow = arrow.ListOfField(children[0])
	case "map":
		t.arrow = arrow.MapOfFields(children[0], children[1])
	default:
		t.arrow = arrow.StructOf(children...)
	}
	return t
}

func arrowSchema(fields []field) *arrow.Schema { return arrow.NewSchema(arrowFields(fields), nil) }

func arrowFields(fields []field) []arrow.Field {
	all := make([]arrow.Field, len(fields))
	for i, f := range fields {
		id := arrow.NewMetadata([]string{parquet.FieldIDKey}, []string{strconv.Itoa(f.ID)})
		all[i] = arrow.Field{Name: f.Name, Type: f.Type.arrow, Nullable: !f.Required, Metadata: id}
	}
	return all
}

// checkReadable refuses fields that have, at any depth, a type such as variant.
func checkReadable(fields []field) error {
	for _, f := range fields {
		if f.Type.arrow.ID() == arrow.NULL && f.Type.name != "unknown" {
			return connector.Errorf(connector.ErrUnsupported, "column %q has the type %q, which cannot be read; leave it out", f.Name, f.Type.name)
		}
		if err := checkReadable(f.Type.fields); err != nil {
			return err
		}
	}
	return nil
}

// routeTo returns the structs that lead to a field, and then that field, or nil.
func routeTo(fields []field, id int) []field {
	for _, f := range fields {
		if f.ID == id {
			return []field{f}
		}
		if f.Type.name == "struct" {
			if below := routeTo(f.Type.fields, id); below != nil {
				return append([]field{f}, below...)
			}
		}
	}
	return nil
}
