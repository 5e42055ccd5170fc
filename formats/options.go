package formats

import (
	"cmp"
	"maps"

	"github.com/berthdata/berth/connector"
)

// Options say how to read and write a file, where the file itself cannot. The fields that have a
// JSON key are the keys of a table's entry in the configuration. Berth sets the other fields.
//
// A [Format] must ignore the options of other formats, because all the files of a folder share
// one Options. If a table has a single format, its connector refuses the options that do not apply.
type Options struct {
	// Columns are read in these types. They are the columns that the user declared, and those that
	// Strict names. The file must have each of them, except as SparseKeys, UnionByName and
	// [Siblings.OptionalColumns] allow. The file's other columns can still be read.
	Columns connector.Columns `json:"columns,omitempty"`

	// Inferred has types that were inferred earlier. A column that is named here, and not in
	// Columns, keeps this type and is not inferred again.
	Inferred connector.Columns `json:"-"`

	// Defined names the columns of Inferred whose type the user chose, for example by defining
	// the table that they are loaded into. They are parsed like declared columns, but the file
	// need not have them.
	Defined []string `json:"-"`

	// PaddedIntegers lets an int64 column of Inferred accept a whole number that is padded with
	// zeros after the point, such as 3635.0. It does not allow leading zeros, so 007 is still refused.
	PaddedIntegers bool `json:"-"`

	// FindWider makes a text format check its sample against the int64, float64, decimal and
	// date columns of Inferred. If values do not fit, it suggests a type in [Evidence.WiderType].
	FindWider bool `json:"-"`

	// Strict names those of Columns whose type Berth added, and the user did not declare. The type was
	// stored with the file, or was asked for by the code that takes the rows (see [connector.RequestTypes]).
	// Like inferred columns, they do not read a code such as 007 or an amount such as $5 as a number,
	// and they do not round a fraction.
	Strict []string `json:"-"`

	// Nested reads a column of JSON objects as structs, provided that the column is not declared
	// and the sampled objects have one shape. In a table of many files, it also merges the
	// structs of the files. Inferred still has the type json for such a column.
	Nested bool `json:"-"`

	// NestedTypes has nested types that were inferred earlier. A json column that is named here is
	// read in this type, which may be json itself, and its shape is not inferred again.
	NestedTypes connector.Columns `json:"-"`

	// Sample is the number of rows from which types are inferred. 0 means the rows in the first
	// MiB, and at least 100. -1 means every row, of every file if the table has several.
	Sample int `json:"sample,omitempty"`

	// UnionByName lets the files of a table have different columns. A column that a file lacks
	// is NULL in that file's rows.
	UnionByName bool `json:"union_by_name,omitempty"`

	// Compression is "gzip" or "zstd" for a compressed text file. For Parquet it is the codec in
	// which pages are written, and may also be "snappy", "brotli", "lz4" or "none".
	Compression string `json:"compression,omitempty"`

	// Encoding names the character set of a text file, such as "windows-1252". The default is
	// UTF-8. A byte-order mark overrides it.
	Encoding string `json:"encoding,omitempty"`

	// Separator is the character between CSV fields. If it is empty, a read detects it and a
	// write uses a comma.
	Separator string `json:"separator,omitempty"`

	// Quote is the character around CSV fields, or "none". The default is the double quote.
	Quote string `json:"quote,omitempty"`

	// Escape is the character that comes before a quote inside a quoted field. By default such a
	// quote is doubled. Outside quotes, Escape starts the escape sequences of PostgreSQL's and
	// MySQL's text dumps, such as \N and \t.
	Escape string `json:"escape,omitempty"`

	// UnquotedEscapes says whether Escape applies outside quotes. If it is nil, Escape does
	// apply, unless the start of the file shows otherwise, as a value like C:\Users would.
	UnquotedEscapes *bool `json:"unquoted_escapes,omitempty"`

	// Sheet names a sheet of a workbook. If it is empty, a read takes the only sheet that has
	// data, and a write uses the name Sheet1.
	Sheet string `json:"sheet,omitempty"`

	// HeaderRow is the number of the line that names the columns, counting from 1. It is 0 if
	// the file has no header. If it is nil, the header is detected.
	HeaderRow *int `json:"header_row,omitempty"`

	// HeaderSource says who chose HeaderRow, if that is set.
	HeaderSource HeaderSource `json:"-"`

	// SkipRows is the number of lines to skip at the start of the file, including blank ones.
	// The table is looked for below them. It has no effect if HeaderRow names a line.
	SkipRows int `json:"skip_rows,omitempty"`

	// ByPosition matches Columns to the first fields of the file in order, whatever the header
	// calls them. A file without a header is matched by position even if ByPosition is not set.
	// In that case alone, a column with a generated name, such as column3, means the field of that number.
	ByPosition bool `json:"by_position,omitempty"`

	// SkipFooter is the number of lines to skip at the end of the file, not counting blank ones.
	SkipFooter int `json:"skip_footer,omitempty"`

	// KeepEmptyRows reads a line that has only separators as a row of NULLs. By default such a
	// line is skipped.
	KeepEmptyRows bool `json:"keep_empty_rows,omitempty"`

	// QuotedNulls says whether "" means NULL, and not the empty string. If it is nil, "" means
	// NULL only in a file that quotes every field.
	QuotedNulls *bool `json:"quoted_nulls,omitempty"`

	// SparseKeys lets a declared key be absent from every record of a JSON file. It reads as NULL.
	SparseKeys bool `json:"sparse_keys,omitempty"`

	// NullValues are the texts that mean NULL, in addition to an empty cell.
	NullValues []string `json:"null_values,omitempty"`

	// DecimalMark is "." or ",". It is detected for each column that has none here.
	DecimalMark ByColumn `json:"decimal_mark,omitempty"`

	// DateFormat is the strftime format of dates. It is detected for each column that has none
	// here. To let a column have several formats, use [JoinDateFormats].
	DateFormat ByColumn `json:"date_format,omitempty"`

	// Timezone is the IANA time zone of timestamps that have no offset. The default is UTC.
	Timezone string `json:"timezone,omitempty"`

	// FormatOptions has the options that a registered format defines for itself. See [Definition.CustomOptions].
	FormatOptions map[string]string `json:"format_options,omitempty"`
}

// A HeaderSource says who chose [Options.HeaderRow]. A format may add a note about a header
// that the user did not choose.
type HeaderSource uint8

// The values of [Options.HeaderSource].
const (
	HeaderDeclared         HeaderSource = iota // the user chose it
	HeaderStored                               // an effect recorded it when it wrote the file
	HeaderStoredBeforeEdit                     // an effect recorded it, but another program has changed the file since
)

// ForReadBack returns the options for reading back a text file that was written with o and these
// columns. They fix the types, the separator, the header and the decimal marks, and skip no line.
// QuotedNulls, UnquotedEscapes and DateFormat stay as they are in o, so a read detects those that are unset.
func (o Options) ForReadBack(columns connector.Columns) Options {
	o.Columns, o.Inferred = columns, nil
	o.Separator = cmp.Or(o.Separator, ",")
	o.HeaderRow = cmp.Or(o.HeaderRow, new(1))
	o.ByPosition = o.ByPosition || *o.HeaderRow == 0
	o.KeepEmptyRows = true
	o.SkipRows, o.SkipFooter = 0, 0
	marks := ByColumn{"*": "."}
	maps.Copy(marks, o.DecimalMark)
	o.DecimalMark = marks
	return o
}
