package formats

import (
	"context"
	"io"
	"slices"

	"github.com/berthdata/berth/connector"
)

// A ColumnEditor is a [Table] that can write a copy of its file with other columns.
//
// A file whose table lacks this ability is altered by reading and writing its rows, but only if
// writing them unchanged gives back the very same bytes. That proves that the file holds nothing else.
type ColumnEditor interface {
	// EditColumns writes the whole edited file to w. It should copy the bytes that the edit does not
	// touch, and must leave no value of a dropped column in the rows or their statistics. It must fail with
	// [connector.ErrInvalid] on a value that its wider type cannot hold exactly.
	//
	// A format that is [Definition.Untyped] must return the options with which the new file is to be
	// read, usually from [ColumnEdit.OptionsAfter]. Those of other formats are ignored.
	EditColumns(ctx context.Context, w io.Writer, edit ColumnEdit) (Options, error)
}

// A ColumnEdit adds, renames, drops and widens columns, all at once. Rename, Drop and Widen name
// columns as they are before the edit. Berth has checked the edit against the whole table, so a
// file must ignore the names that it lacks: they belong to other files of its folder.
type ColumnEdit struct {
	// Add are appended to the columns, and are NULL in every row.
	Add connector.Columns

	// Rename maps the names of columns to their new names.
	Rename map[string]string

	Drop []string

	// Widen gives columns wider types. A column may already have its type.
	Widen connector.Columns
}

// NewName returns the name that a column has after the edit. kept is false if the column is dropped.
func (e ColumnEdit) NewName(name string) (_ string, kept bool) {
	if renamed, ok := e.Rename[name]; ok {
		return renamed, true
	}
	return name, !slices.Contains(e.Drop, name)
}

// WiderType returns the type that the edit gives a column, if it gives it one.
func (e ColumnEdit) WiderType(name string) (_ connector.Type, isWidened bool) {
	return typeOfColumn(e.Widen, name)
}

// Touches reports whether the edit renames, drops or widens a column.
func (e ColumnEdit) Touches(name string) bool {
	newName, kept := e.NewName(name)
	_, isWidened := e.WiderType(name)
	return newName != name || !kept || isWidened
}

// OptionsAfter returns the options for reading a text file once it is edited, given its layout
// before. Types, date formats and decimal marks follow their columns, and an added column takes the date
// format or the decimal comma that the file's columns share. An inferred column stays inferred, unless
// it is widened or the file's columns are matched by position.
func (e ColumnEdit) OptionsAfter(before Layout) Options {
	old, next := before.Options, before.Options
	next.Columns, next.Inferred, next.Strict = nil, nil, nil
	for _, field := range before.Schema.Fields() {
		name, kept := e.NewName(field.Name)
		if !kept {
			continue
		}
		typ, _ := connector.NestedTypeOf(field.Type) // Every column of a text file has a type.
		_, isInferred := typeOfColumn(old.Inferred, field.Name)
		wider, isWidened := e.WiderType(field.Name)
		if isWidened {
			typ = wider
		} else if isInferred && !old.ByPosition {
			next.Inferred = append(next.Inferred, connector.Column{Name: name, Type: typ})
			continue
		}
		next.Columns = append(next.Columns, connector.Column{Name: name, Type: typ})
		if isInferred || slices.Contains(old.Strict, field.Name) {
			next.Strict = append(next.Strict, name)
		}
	}
	next.Columns = append(next.Columns, e.Add...)
	next.DateFormat, next.DecimalMark = e.follow(old.DateFormat, before), e.follow(old.DecimalMark, before)
	for _, c := range e.Add {
		kind := c.Type.Kind()
		if format := before.SharedDateFormat(kind); format != "" && next.DateFormat.For(c.Name) == "" {
			next.DateFormat[c.Name] = format
		}
		isFractional := kind == connector.KindFloat64 || kind == connector.KindDecimal
		if isFractional && before.SharesDecimalComma() {
			next.DecimalMark[c.Name] = ","
		}
	}
	return next
}

// follow returns an option under the new names of the layout's columns.
func (e ColumnEdit) follow(option ByColumn, before Layout) ByColumn {
	followed := ByColumn{}
	if value, ok := option["*"]; ok {
		followed["*"] = value
	}
	for _, field := range before.Schema.Fields() {
		name, kept := e.NewName(field.Name)
		wider, _ := e.WiderType(field.Name)
		if value, ok := option[field.Name]; ok && kept && wider != connector.String {
			followed[name] = value
		}
	}
	return followed
}

func typeOfColumn(columns connector.Columns, name string) (_ connector.Type, found bool) {
	i := slices.IndexFunc(columns, func(c connector.Column) bool { return c.Name == name })
	if i < 0 {
		return connector.Type{}, false
	}
	return columns[i].Type, true
}
