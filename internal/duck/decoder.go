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

// A decoder converts vectors of one DuckDB type to Arrow arrays.
type decoder struct {
	id       api.Type
	dt       arrow.DataType // the closest Arrow type
	physical api.Type       // the integer type that stores a decimal or an enum
	children []decoder
	labels   [][]byte // the values of an enum
	size     int      // the length of a fixed-size array
}

// unsupportedTypeNames names the DuckDB types that no Berth type can hold.
var unsupportedTypeNames = map[api.Type]string{
	api.TypeInterval: "INTERVAL", api.TypeTimeTZ: "TIMETZ", api.TypeBit: "BIT", api.TypeUnion: "UNION",
	api.TypeBigNum: "BIGNUM", api.TypeUHugeInt: "UHUGEINT", api.TypeGeometry: "GEOMETRY", api.TypeVariant: "VARIANT",
}

// decoderOf returns the decoder for a type, and destroys t.
func decoderOf(t api.LogicalType) (d decoder, err error) {
	defer api.DestroyLogicalType(&t)
	d.id = api.GetTypeId(t)
	// child adds the decoder of a child type, and returns its Arrow type. If that fails, it sets err.
	child := func(t api.LogicalType) arrow.DataType {
		c, childErr := decoderOf(t)
		d.children = append(d.children, c)
		if childErr != nil {
			err = childErr
			return arrow.Null
		}
		return c.dt
	}
	switch d.id {
	case api.TypeBoolean:
		d.dt = arrow.FixedWidthTypes.Boolean
	case api.TypeVarchar, api.TypeUUID:
		d.dt = arrow.BinaryTypes.String
		if api.LogicalTypeGetAlias(t) == "JSON" {
			d.dt = connector.JSON.Arrow()
		}
	case api.TypeBlob:
		d.dt = arrow.BinaryTypes.Binary
	case api.TypeSQLNull:
		d.dt = arrow.Null
	case api.TypeHugeInt:
		d.dt, d.physical = connector.Decimal(maxDigits, 0).Arrow(), d.id
	case api.TypeDecimal:
		d.dt = connector.Decimal(int(api.DecimalWidth(t)), int(api.DecimalScale(t))).Arrow()
		d.physical = api.DecimalInternalType(t)
	case api.TypeEnum:
		d.dt, d.physical = arrow.BinaryTypes.String, api.EnumInternalType(t)
		for i := range api.EnumDictionarySize(t) {
			d.labels = append(d.labels, []byte(api.EnumDictionaryValue(t, api.IdxT(i))))
		}
	case api.TypeList:
		d.dt = arrow.ListOf(child(api.ListTypeChildType(t)))
	case api.TypeArray:
		d.dt = arrow.ListOf(child(api.ArrayTypeChildType(t)))
		d.size = int(api.ArrayTypeArraySize(t))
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
		if d.dt = sameLayoutTypes[d.id]; d.dt == nil {
			return d, unsupported(cmp.Or(unsupportedTypeNames[d.id], "this type"))
		}
	}
	return d, err
}

func unsupported(what string) error {
	return connector.Errorf(connector.ErrUnsupported, "no column type holds %s; cast it, to VARCHAR if nothing else fits", what)
}

// columnType returns the Arrow form of the Berth type that holds the values. It keeps structs and maps.
func (d *decoder) columnType() arrow.DataType {
	t, _ := connector.NestedTypeOf(d.dt) // Every decoder's type has a Berth type.
	return t.Arrow()
}

// array converts the first rows of a vector to the Arrow type to. The caller releases the array.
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

// A selection is n rows of a vector: those in rows, or the first n if rows is nil. It lets a
// decoder skip the elements that belong to no list, which may hold garbage.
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

// gather returns the selected values of a vector. The result may be the vector's own memory, and must not be changed.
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
