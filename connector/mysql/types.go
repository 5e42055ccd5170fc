package mysql

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
)

// commentMarker is the prefix of the comments that Berth writes: on a table that an item has created, and on a column
// whose type MySQL lacks.
const commentMarker = "berth:"

// A declaration is a column as information_schema has it.
type declaration struct {
	name, kind, native, collation, comment string
	size, scale                            int
}

// keyChars is the total length, in characters, of the string columns of a key. An index entry has at most 3,072
// bytes.
const keyChars = 700

// A typeMapper converts between Berth's column types and MySQL's.
type typeMapper struct {
	binary string // a collation that compares code points, with no padding
}

// newColumn is [database.Dialect.Column].
func (m typeMapper) newColumn(c connector.Column, key []string) (database.Column, error) {
	d, literal := declaration{name: c.Name, scale: 6}, "%s"
	share := 0
	if slices.Contains(key, c.Name) {
		share = keyChars / len(key)
	}
	switch t := c.Type; {
	case t == connector.String && share > 0:
		d.kind, d.size, d.native, d.collation = "varchar", share, fmt.Sprintf("varchar(%d)", share), m.binary
	case t == connector.String:
		d.kind, d.collation = "longtext", m.binary
	case t == connector.JSON: // MySQL's own type rounds numbers.
		d.kind, d.collation, d.comment = "longtext", m.binary, commentMarker+"json"
	case t == connector.Bytes && share > 0:
		d.kind, d.size, d.native = "varbinary", 4*share, fmt.Sprintf("varbinary(%d)", 4*share)
	case t == connector.Bytes:
		d.kind, literal = "longblob", "UNHEX(%s)"
	case t == connector.Int64:
		d.kind, literal = "bigint", "CAST(%s AS SIGNED)"
	case t == connector.Float64:
		d.kind, literal = "double", "CAST(%s AS DOUBLE)"
	case t == connector.Bool:
		d.kind, d.native, literal = "tinyint", "tinyint(1)", "(%s = 'true')"
	case t.Kind() == connector.KindDecimal && t.Precision() <= 65 && t.Scale() <= 30:
		d.kind, d.native, d.size, d.scale, literal = "decimal", t.String(), t.Precision(), t.Scale(), "CAST(%s AS "+t.String()+")"
	case t == connector.Date:
		d.kind, literal = "date", "DATE %s"
	case t.Kind() == connector.KindTime:
		d.kind, d.native, literal = "time", "time(6)", "TIME %s"
	case t.Kind() == connector.KindDatetime:
		d.kind, d.native, literal = "datetime", "datetime(6)", "TIMESTAMP %s"
	case t.Kind() == connector.KindTimestamp: // MySQL's own type ends in 2038.
		d.kind, d.native, d.comment, literal = "datetime", "datetime(6)", commentMarker+"timestamp", "TIMESTAMP %s"
	default:
		return database.Column{}, database.UnsupportedType("MySQL", c)
	}
	if d.native == "" {
		d.native = d.kind
	}
	made := m.columnOf(d)
	made.Literal = literal
	return made, nil
}

var integers = map[string][2]arrow.DataType{
	"tinyint": {arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Uint8}, "smallint": {arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Uint16},
	"mediumint": {arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Uint32}, "int": {arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Uint32},
	"bigint": {arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Uint64},
}

var wireTypes = map[string]arrow.DataType{
	"float": arrow.PrimitiveTypes.Float32, "double": arrow.PrimitiveTypes.Float64, "year": arrow.PrimitiveTypes.Int16, "bit": arrow.PrimitiveTypes.Int64,
	"date": connector.Date.Arrow(), "time": connector.Time.Arrow(), "datetime": connector.Datetime.Arrow(), "timestamp": connector.Timestamp.Arrow(),
}

func (m typeMapper) columnOf(d declaration) database.Column {
	d.comment, _, _ = strings.Cut(d.comment, " ") // The user's own comment may follow the mark.
	c := database.Column{Name: d.name, Native: d.native, Wire: wireTypes[d.kind], Exact: "%s", Bounds: database.Bounds{Finite: true, Span: database.CommonEra}}
	switch kind := d.kind; {
	case d.native == "tinyint(1)":
		c.Wire, c.Read = connector.Bool.Arrow(), "CASE %[1]s WHEN 0 THEN 'false' WHEN 1 THEN 'true' ELSE CONCAT(%[1]s) END"
	case integers[kind][0] != nil:
		c.Wire, c.MayAlterValues = integers[kind][strings.Count(d.native, "unsigned")], kind == "mediumint"
	case kind == "float" || kind == "double":
		c.MayAlterValues = strings.Contains(d.native, ",") // A type such as float(7,2) rounds its values.
	case kind == "decimal":
		c.Wire = connector.Decimal(d.size, d.scale).Arrow()
	case kind == "year" || kind == "bit":
		c.Read, c.Exact, c.MayAlterValues = "(%s + 0)", "(%s + 0)", true
	case strings.Contains(kind, "time"):
		if c.Tick = database.Tick(d.scale); kind == "timestamp" {
			c.Span = database.Span{First: 1, Last: 1<<31 - 1}
		} else if kind == "datetime" && d.comment == commentMarker+"timestamp" {
			c.Wire = connector.Timestamp.Arrow()
		}
	case strings.HasSuffix(kind, "blob") || strings.HasSuffix(kind, "binary"):
		c.Wire, c.Bytes, c.MayAlterValues = connector.Bytes.Arrow(), d.size, kind == "binary"
	case d.collation != "" || slices.Contains([]string{"json", "uuid", "inet4", "inet6"}, kind):
		m.mapText(&c, d)
	}
	if strings.HasPrefix(d.kind, "date") { // IS NULL is true of a zero date too.
		c.IsNull = "%s <=> NULL"
	}
	if c.Wire != nil {
		c.Type, _ = connector.TypeOf(c.Wire)
	}
	if d.collation != "" {
		c.Native += " COLLATE " + d.collation
	}
	if strings.HasPrefix(d.comment, commentMarker) {
		c.Native += " COMMENT " + database.QuoteText(d.comment)
	}
	return c
}

func (m typeMapper) mapText(c *database.Column, d declaration) {
	isText := strings.HasSuffix(d.kind, "text")
	c.Wire, c.Exact = connector.String.Arrow(), "(CONVERT(%s USING utf8mb4) COLLATE "+m.binary+")"
	c.Indexed = (isText || d.kind == "varchar") && strings.HasPrefix(d.collation, "utf8mb4_")
	c.MayAlterValues, c.LooseEquality = !c.Indexed, d.collation != m.binary
	if strings.HasPrefix(d.kind, "inet") { // MySQL itself compares an enum with a string as text.
		c.TextMismatch = database.HasOwnOrder
	}
	if d.kind == "json" || d.comment == commentMarker+"json" {
		c.Wire = connector.JSON.Arrow()
	}
	if strings.HasSuffix(d.kind, "char") {
		c.Chars = d.size
	} else if isText && d.kind != "longtext" {
		c.Bytes = d.size
	}
}

func atoi(text string) int {
	n, _ := strconv.Atoi(text) // NULL is 0.
	return n
}
