package duck

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	api "github.com/duckdb/duckdb-go-bindings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/arrowutil/column"
)

// A decoder reads the vectors of one of DuckDB's types.
type decoder struct {
	id       api.Type
	dt       arrow.DataType // the nearest in Arrow
	physical api.Type       // the integer behind a decimal or an enum
	children []decoder
	labels   [][]byte // of an enum
	size     int      // of an array
}

// unheld names the types that no column type holds.
var unheld = map[api.Type]string{
	api.TypeInterval: "INTERVAL", api.TypeTimeTZ: "TIMETZ", api.TypeBit: "BIT", api.TypeUnion: "UNION",
	api.TypeBigNum: "BIGNUM", api.TypeUHugeInt: "UHUGEINT", api.TypeGeometry: "GEOMETRY", api.TypeVariant: "VARIANT",
}

// decoderOf returns the decoder of a type, which it destroys.
func decoderOf(t api.LogicalType) (d decoder, err error) {
	defer api.DestroyLogicalType(&t)
	d.id = api.GetTypeId(t)
	child := func(t api.LogicalType) arrow.DataType {
		c, cause := decoderOf(t)
		if d.children = append(d.children, c); cause != nil {
			err = cause
			return arrow.Null
		}
		return c.dt
	}
	switch d.id {
	case api.TypeBoolean:
		d.dt = arrow.FixedWidthTypes.Boolean
	case api.TypeVarchar, api.TypeUUID:
		if d.dt = arrow.BinaryTypes.String; api.LogicalTypeGetAlias(t) == "JSON" {
			d.dt = connector.JSON.Arrow()
		}
	case api.TypeBlob:
		d.dt = arrow.BinaryTypes.Binary
	case api.TypeSQLNull:
		d.dt = arrow.Null
	case api.TypeHugeInt:
		d.dt, d.physical = connector.Decimal(maxDigits, 0).Arrow(), d.id
	case api.TypeDecimal:
		d.dt, d.physical = connector.Decimal(int(api.DecimalWidth(t)), int(api.DecimalScale(t))).Arrow(), api.DecimalInternalType(t)
	case api.TypeEnum:
		d.dt, d.physical = arrow.BinaryTypes.String, api.EnumInternalType(t)
		for i := range api.EnumDictionarySize(t) {
			d.labels = append(d.labels, []byte(api.EnumDictionaryValue(t, api.IdxT(i))))
		}
	case api.TypeList:
		d.dt = arrow.ListOf(child(api.ListTypeChildType(t)))
	case api.TypeArray:
		d.dt, d.size = arrow.ListOf(child(api.ArrayTypeChildType(t))), int(api.ArrayTypeArraySize(t))
	case api.TypeMap:
		dt := arrow.MapOf(child(api.MapTypeKeyType(t)), child(api.MapTypeValueType(t)))
		d.dt, d.children = dt, []decoder{{id: api.TypeStruct, dt: dt.Elem(), children: d.children}}
	case api.TypeStruct:
		fields := make([]arrow.Field, api.StructTypeChildCount(t))
		for i := range fields {
			fields[i] = arrow.Field{Name: api.StructTypeChildName(t, api.IdxT(i)), Type: child(api.StructTypeChildType(t, api.IdxT(i))), Nullable: true}
			if fields[i].Name == "" {
				return d, unsupported("a struct whose fields have no names")
			}
		}
		d.dt = arrow.StructOf(fields...)
	default:
		if d.dt = twins[d.id]; d.dt == nil {
			return d, unsupported(cmp.Or(unheld[d.id], "this type"))
		}
	}
	return d, err
}

func unsupported(what string) error {
	return connector.Errorf(connector.ErrUnsupported, "no column type holds %s; cast it, to VARCHAR if nothing else fits", what)
}

// mapped returns the Arrow type of the column type that holds the values. It keeps structs and maps.
func (d *decoder) mapped() arrow.DataType {
	t, _ := connector.NestedTypeOf(d.dt) // A decoder has only types that map.
	return t.Arrow()
}

// array returns the first rows of a vector in an Arrow type, for the caller to release.
func (d *decoder) array(mem memory.Allocator, v api.Vector, rows int, to arrow.DataType) (arrow.Array, error) {
	data, err := d.decode(mem, v, selection{n: rows})
	if err != nil {
		return nil, err
	}
	defer data.Release()
	arr := array.MakeFromData(data)
	defer arr.Release()
	return column.Convert(mem, arr, to)
}

// A selection is n rows of a vector: those listed, or with no list its first.
// The elements of a list that no row has may hold anything, and so are never looked at.
type selection struct {
	n    int
	rows []int
}

func (s selection) at(i int) int {
	if s.rows == nil {
		return i
	}
	return s.rows[i]
}

// gather returns the selected values of a vector, which must not be changed.
func gather[T any](v api.Vector, s selection) []T {
	if s.rows == nil {
		return dataOf[T](v, s.n)
	}
	values, all := make([]T, s.n), dataOf[T](v, slices.Max(s.rows)+1)
	for i, row := range s.rows {
		values[i] = all[row]
	}
	return values
}
