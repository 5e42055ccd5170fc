package formats

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"

	"github.com/berthdata/berth/connector"
)

// Options settle what a file cannot say for itself. They are the keys of a
// table's entry in the configuration. A [Format] ignores those of other formats,
// since the files of one folder share them. A connector refuses an option that does
// not apply to a table of one format.
type Options struct {
	// Columns must exist in the file, and have these types. Its other columns
	// stay readable.
	Columns connector.Columns `json:"columns,omitempty"`

	// Inferred are types found earlier. A column that is named here and not in
	// Columns keeps its type in place of being inferred again.
	Inferred connector.Columns `json:"-"`

	// Defined names those of Inferred whose type the user chose, as by defining the table that
	// they go into. They are parsed as Columns are, but the file need not have them.
	Defined []string `json:"-"`

	// PaddedIntegers lets an int64 column of Inferred read a whole number that is written with
	// a fraction, such as 3635.0. It still takes no code such as 007.
	PaddedIntegers bool `json:"-"`

	// FindWider makes a text format check the sample against the int64, float64, decimal
	// and date columns of Inferred, and report in [Evidence.Wider] what does not fit.
	FindWider bool `json:"-"`

	// Strict names those of Columns whose type was stored or requested, and not declared by the
	// user. Like an inferred column, they take no code such as 007 and no amount such as $5 for
	// a number, and round no fraction.
	Strict []string `json:"-"`

	// Nested reads the JSON objects of a column as structs, if the column is not declared
	// and its sample has one shape. In a table of many files it also merges their structs.
	// Inferred still has json for such a column.
	Nested bool `json:"-"`

	// Shapes are what Inferred is for nested values: a json column that is named here is
	// read with this type, which may be json itself, in place of having its shape inferred.
	Shapes connector.Columns `json:"-"`

	// Sample is how many rows types are inferred from. 0 means those in the first
	// MiB, and at least 100; -1 means all, and in a table of many files, all of those.
	Sample int `json:"sample,omitempty"`

	// UnionByName lets the files of a table have different columns. Those that a
	// file lacks are NULL in its rows.
	UnionByName bool `json:"union_by_name,omitempty"`

	// Compression is "gzip" or "zstd" for a compressed text file. In Parquet it is the
	// codec of the pages that are written: also "snappy", "brotli", "lz4" or "none".
	Compression string `json:"compression,omitempty"`

	// Encoding names the character set of a text file, such as "windows-1252".
	// A byte-order mark overrides it, and the default is UTF-8.
	Encoding string `json:"encoding,omitempty"`

	// Separator is the character between CSV fields. If it is empty, it is found
	// from the file, and written as a comma.
	Separator string `json:"separator,omitempty"`

	// Quote is the character around CSV fields, or "none". The default is ".
	Quote string `json:"quote,omitempty"`

	// Escape is the character before a quote within quotes. By default the quote
	// is doubled. Outside quotes it starts the escape sequences of PostgreSQL's and
	// MySQL's text dumps, such as \N and \t.
	Escape string `json:"escape,omitempty"`

	// UnquotedEscapes says whether Escape works outside quotes. If it is nil, that
	// is so unless the start of the file shows otherwise, as C:\Users would.
	UnquotedEscapes *bool `json:"unquoted_escapes,omitempty"`

	// Sheet names the sheet of a workbook. If it is empty, that is the only one
	// with data, and it is written as Sheet1.
	Sheet string `json:"sheet,omitempty"`

	// HeaderRow is the line that names the columns, from 1, or 0 for none. If it
	// is nil, it is found from the file.
	HeaderRow *int `json:"header_row,omitempty"`

	// HeaderSource says where HeaderRow comes from, if it is set.
	HeaderSource HeaderSource `json:"-"`

	// SkipRows is how many lines to leave out at the start, blank ones included. The
	// table is looked for below them. It has no effect if HeaderRow names a line.
	SkipRows int `json:"skip_rows,omitempty"`

	// ByPosition gives Columns to the first fields in order, whatever their names.
	// That is also so in a file without a header, except that there a name such as
	// column3 stands for the field that has it.
	ByPosition bool `json:"by_position,omitempty"`

	// SkipFooter is how many lines to leave out at the end, blank ones aside.
	SkipFooter int `json:"skip_footer,omitempty"`

	// KeepEmptyRows reads a row of bare separators as NULLs in place of skipping it.
	KeepEmptyRows bool `json:"keep_empty_rows,omitempty"`

	// QuotedNulls says whether "" is NULL in place of the empty string. If it is
	// nil, that is so in a file whose every field is quoted.
	QuotedNulls *bool `json:"quoted_nulls,omitempty"`

	// SparseKeys lets a JSON file lack declared keys altogether. They read as NULL.
	SparseKeys bool `json:"sparse_keys,omitempty"`

	// NullValues are the cells that mean NULL, beside the empty one.
	NullValues []string `json:"null_values,omitempty"`

	// DecimalMark is "." or ",". Without one, it is found for each column.
	DecimalMark ByColumn `json:"decimal_mark,omitempty"`

	// DateFormat gives the strftime format of dates. Without one, it is found for
	// each column. [JoinDateFormats] gives a column several.
	DateFormat ByColumn `json:"date_format,omitempty"`

	// Timezone is the IANA zone of a timestamp that has no offset. The default is UTC.
	Timezone string `json:"timezone,omitempty"`

	// FormatOptions are the options that a registered format has of its own. See [Definition.CustomOptions].
	FormatOptions map[string]string `json:"format_options,omitempty"`
}

// A HeaderSource says who chose [Options.HeaderRow]. A reader gives notes on a choice
// that the user did not make.
type HeaderSource uint8

// The sources of [Options.HeaderRow].
const (
	HeaderDeclared         HeaderSource = iota
	HeaderStored                        // an effect recorded it when it wrote the file
	HeaderStoredBeforeEdit              // the same, but another program has changed the file since
)

// ByColumn maps the name of a column, or "*" for all others, to the value of an
// option. In JSON it is that object, or one value for every column. A list of date
// formats may stand for a value.
type ByColumn map[string]string

// UnmarshalJSON reads either form.
func (d *ByColumn) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		var all OptionValue
		if err := json.Unmarshal(data, &all); err != nil {
			return err
		}
		*d = ByColumn{"*": string(all)}
		return nil
	}
	var values map[string]OptionValue
	if err := json.Unmarshal(data, &values); err != nil {
		return err
	}
	if *d == nil {
		*d = ByColumn{}
	}
	for column, value := range values {
		(*d)[column] = string(value)
	}
	return nil
}

// For returns the value for a column, or "" if it has none.
func (d ByColumn) For(column string) string { return cmp.Or(d[column], d["*"]) }

// Verbatim returns the options under which a text file that was written from
// these columns with o reads back exactly, with nothing left to be found.
func (o Options) Verbatim(columns connector.Columns) Options {
	o.Columns, o.Inferred = columns, nil
	o.Separator = cmp.Or(o.Separator, ",")
	o.HeaderRow = cmp.Or(o.HeaderRow, new(1))
	o.ByPosition = o.ByPosition || *o.HeaderRow == 0
	o.KeepEmptyRows, o.SkipRows, o.SkipFooter = true, 0, 0
	marks := ByColumn{"*": "."}
	maps.Copy(marks, o.DecimalMark)
	o.DecimalMark = marks
	return o
}
