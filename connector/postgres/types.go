package postgres

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
)

// These are the OIDs of the types that are loaded in binary. A column's Tag is the OID of its type or of its
// elements, or 0 if the column is loaded as text and then cast.
const (
	oidBool, oidBytea, oidInt8, oidInt2, oidInt4, oidText = 16, 17, 20, 21, 23, 25
	oidJSON, oidFloat4, oidFloat8, oidVarchar, oidJSONB   = 114, 700, 701, 1043, 3802
	oidDate, oidTime, oidTimestamp, oidTimestampTZ        = 1082, 1083, 1114, 1184
	oidNumeric                                            = 1700
)

// These are the OIDs of some types that are read as text.
const (
	oidChar, oidName, oidOID, oidMoney, oidInet = 18, 19, 26, 790, 869
	oidBpchar, oidInterval, oidUUID             = 1042, 1186, 2950
)

// textMismatchOf returns how a type that is read as text differs from its text.
func textMismatchOf(oid uint32, native string) database.TextMismatch {
	switch oid {
	case oidNumeric, oidMoney, oidInterval, oidOID:
		return database.IsQuantity
	case oidChar, oidName, oidBpchar, oidUUID:
		return database.ComparesAsText
	}
	if native == "citext" || strings.HasSuffix(native, ".citext") { // The type of an extension has no fixed OID.
		return database.ComparesAsText
	}
	return database.HasOwnOrder
}

var wireTypes = map[uint32]arrow.DataType{
	oidBool: connector.Bool.Arrow(), oidBytea: connector.Bytes.Arrow(), oidText: connector.String.Arrow(), oidVarchar: connector.String.Arrow(),
	oidInt2: arrow.PrimitiveTypes.Int16, oidInt4: arrow.PrimitiveTypes.Int32, oidInt8: arrow.PrimitiveTypes.Int64,
	oidFloat4: arrow.PrimitiveTypes.Float32, oidFloat8: arrow.PrimitiveTypes.Float64,
	oidJSON: connector.JSON.Arrow(), oidJSONB: connector.JSON.Arrow(), oidDate: connector.Date.Arrow(), oidTime: connector.Time.Arrow(),
	oidTimestamp: connector.Datetime.Arrow(), oidTimestampTZ: connector.Timestamp.Arrow(),
}

var plainTypes = map[connector.Kind]struct {
	name string
	oid  uint32
}{
	connector.KindString: {"text", oidText}, connector.KindInt64: {"bigint", oidInt8}, connector.KindFloat64: {"double precision", oidFloat8},
	connector.KindDecimal: {"numeric", oidNumeric}, connector.KindBool: {"boolean", oidBool}, connector.KindDate: {"date", oidDate},
	connector.KindTime: {"time", oidTime}, connector.KindTimestamp: {"timestamptz", oidTimestampTZ}, connector.KindDatetime: {"timestamp", oidTimestamp},
	connector.KindBytes: {"bytea", oidBytea}, connector.KindJSON: {"json", oidJSON},
}

// A typeMapper converts between Berth's column types and PostgreSQL's.
type typeMapper struct {
	isUTF8 bool // the database's encoding is UTF-8, so text compares by bytes as it does in a filter
}

// newColumn is [database.Dialect.Column].
func (m typeMapper) newColumn(c connector.Column, _ []string) (database.Column, error) {
	elem, depth := database.Innermost(c.Type)
	plain, ok := plainTypes[elem.Kind()]
	if !ok || depth > 1 || depth == 1 && elem == connector.Bytes {
		return database.Column{}, database.UnsupportedType("PostgreSQL", c)
	}
	modifier := -1
	if plain.oid == oidNumeric {
		plain.name, modifier = fmt.Sprintf("numeric(%d,%d)", elem.Precision(), elem.Scale()), elem.Precision()<<16+elem.Scale()+4
	}
	if depth == 1 {
		plain.name += "[]"
	}
	made := m.columnOf(c.Name, plain.name, plain.oid, modifier, depth == 1)
	if made.Literal = "%s::" + plain.name; elem == connector.Bytes {
		made.Literal = "decode(%s, 'hex')"
	}
	return made, nil
}

// columnOf describes a column of the given type, or of arrays of it. A type with no Berth equivalent is read as
// text.
func (m typeMapper) columnOf(name, native string, oid uint32, modifier int, isArray bool) database.Column {
	c := database.Column{Name: name, Native: native, Tag: oid, Wire: wireTypes[oid], Exact: "%s", Bounds: database.Bounds{NoNUL: true, Span: database.CommonEra}}
	switch oid {
	case oidBool:
		c.Read = "%s::text"
	case oidFloat4:
		c.Read, c.Exact = "%s::float8", "%s::float8"
	case oidText, oidVarchar:
		c.Exact, c.Indexed, c.Chars = `%s COLLATE "C"`, true, max(modifier-4, 0)
	case oidTime, oidTimestamp, oidTimestampTZ:
		if modifier >= 0 {
			c.Tick = database.Tick(modifier)
		}
	case oidNumeric:
		if t := connector.Decimal((modifier-4)>>16, (modifier-4)&0xffff); t.Validate() == nil {
			c.Wire = t.Arrow()
		}
	}
	if c.Wire == nil || isArray && oid == oidBytea {
		c.Tag, c.Wire, c.Read, c.MayAlterValues, c.LooseEquality = 0, connector.String.Arrow(), "%s::text", true, true
		if oid == oidInet { // Casting an inet to text adds /32.
			c.Read = "abbrev(%s)"
		}
		c.Exact = c.Read + ` COLLATE "C"`
		if !isArray {
			c.TextMismatch = textMismatchOf(oid, native)
		}
		// IS NULL can use an index, but is also true for a composite value whose fields are all NULL.
		c.IsNull = "%[1]s IS NULL AND num_nulls(%[1]s) = 1"
	} else if c.Indexed && !m.isUTF8 {
		c.Exact = ""
	}
	if isArray {
		c.Wire, c.Read, c.Exact = arrow.ListOf(c.Wire), "to_json(%s::text[])", "%s::text[]"
		if oid == oidFloat4 {
			c.Read = "to_json(%s::float8[]::text[])"
		}
	}
	c.Type, _ = connector.TypeOf(c.Wire)
	return c
}
