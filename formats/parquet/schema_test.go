package parquet

import (
	"encoding/binary"
	"errors"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats/parquet/internal/encoding"
	"github.com/berthdata/berth/formats/parquet/internal/meta"
	"github.com/berthdata/berth/internal/runtime/pool"
)

func TestOlderShapesAndAnnotations(t *testing.T) {
	const utf8, mapKeyValue, list, enum, json = 0, 2, 3, 4, 19
	group := func(name string, r meta.FieldRepetitionType, children int32) meta.SchemaElement {
		return meta.SchemaElement{Name: name, RepetitionType: &r, NumChildren: children}
	}
	bytes := func(name string, r meta.FieldRepetitionType) meta.SchemaElement {
		return meta.SchemaElement{Name: name, RepetitionType: &r, Type: new(meta.ByteArray)}
	}
	as := func(c meta.ConvertedType, e meta.SchemaElement) meta.SchemaElement {
		e.ConvertedType = &c
		return e
	}
	binary := arrow.BinaryTypes.Binary
	aList, a := as(list, group("x", meta.Optional, 1)), bytes("a", meta.Required)
	ofA := arrow.StructOf(arrow.Field{Name: "a", Type: binary})
	for name, c := range map[string]struct {
		want     arrow.DataType
		elements []meta.SchemaElement
	}{
		"enum":          {stringType, []meta.SchemaElement{as(enum, a)}},
		"json":          {connector.JSON.Arrow(), []meta.SchemaElement{as(json, a)}},
		"bare repeated": {arrow.ListOfNonNullable(stringType), []meta.SchemaElement{as(utf8, bytes("x", meta.Repeated))}},
		"two levels":    {arrow.ListOfNonNullable(binary), []meta.SchemaElement{aList, bytes("a", meta.Repeated)}},
		"any wrapper":   {arrow.ListOfNonNullable(binary), []meta.SchemaElement{aList, group("bag", meta.Repeated, 1), a}},
		"array":         {arrow.ListOfNonNullable(ofA), []meta.SchemaElement{aList, group("array", meta.Repeated, 1), a}},
		"tuple":         {arrow.ListOfNonNullable(ofA), []meta.SchemaElement{aList, group("x_tuple", meta.Repeated, 1), a}},
		"two-level list of lists": {
			arrow.ListOfNonNullable(arrow.ListOfNonNullable(binary)),
			[]meta.SchemaElement{aList, as(list, group("array", meta.Repeated, 1)), bytes("array", meta.Repeated)},
		},
		"MAP_KEY_VALUE": {
			arrow.MapOf(binary, binary),
			[]meta.SchemaElement{as(mapKeyValue, group("x", meta.Optional, 1)), group("map", meta.Repeated, 2), a, bytes("b", meta.Optional)},
		},
	} {
		s, err := parseSchema(append([]meta.SchemaElement{{NumChildren: 1}}, c.elements...), connector.Limits{}.WithDefaults(), nil)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := s.fields[0].field.Type; !arrow.TypeEqual(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestInt96NeverLosesDigitsOrRange(t *testing.T) {
	values := encoding.NewValues(pool.Allocator, 12)
	defer values.Release()
	// One nanosecond into a day of the year 1500.
	must(0, values.Append(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, 1), 2_268_924)))
	for _, unit := range []arrow.TimeUnit{arrow.Microsecond, arrow.Nanosecond} {
		if err := (&inputFile{}).wrapError(readInt96(make([]byte, 8), values, unit), "x"); !errors.Is(err, connector.ErrParse) {
			t.Errorf("as %s: %v", unit, err)
		}
	}
}
