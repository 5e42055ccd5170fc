package filescan

import (
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// StoredOptions has the column types and the other options that an effect recorded when it wrote a
// text file. With them, the file reads back exactly as it was written.
type StoredOptions struct {
	formats.Options

	// Edited says that another program has changed the file since. The types still apply, and
	// a read fails if the file no longer fits them.
	Edited bool
}

// StoredTypesAdvice tells the user what to do about a file whose stored types cannot be used. To "store over"
// a file is to overwrite it with berth store, which records its types again.
const StoredTypesAdvice = "store over the file, or read it with the table option ignore_stored_types (--set ignore_stored_types=true)"

// overriddenBy returns the options for reading the file: the stored options, except where the table
// declares its own.
func (s *StoredOptions) overriddenBy(declared formats.Options) (formats.Options, error) {
	stored := s.Options
	if s.Edited {
		// The other program may have changed the encoding, or added and removed lines. Relying on
		// the stored values would then give wrong rows without any error.
		stored.Encoding, stored.SkipRows, stored.SkipFooter = "", 0, 0
		hasHeader := stored.HeaderRow != nil && *stored.HeaderRow > 0
		// The header is then looked for again. With ByPosition its line is kept, because the header need not
		// have the names of the columns, by which it would be recognized.
		if hasHeader && !stored.ByPosition {
			stored.HeaderRow = nil
		}
	}
	options, err := overlayOptions(stored, declared)
	if declared.HeaderRow == nil && options.HeaderRow != nil {
		options.HeaderSource = formats.HeaderStored
		if s.Edited {
			options.HeaderSource = formats.HeaderStoredBeforeEdit
		}
	}
	options.Strict = s.strictColumns(declared.Columns)
	return options, err
}

// strictColumns returns the value for [formats.Options.Strict]: the stored columns that the table does not
// declare, and whose cells another program may have written.
//
// In an edited file, that is true of any column. Otherwise it is true of the columns that were stored as
// Strict. An effect that changes some rows of another program's file copies the rest, so even an unedited file
// can have such cells.
func (s *StoredOptions) strictColumns(declared connector.Columns) []string {
	if s.Edited {
		return withoutDeclared(s.Columns.Names(), declared)
	}
	return withoutDeclared(s.Strict, declared)
}

// withoutDeclared returns a copy of names without the names of the declared columns.
func withoutDeclared(names []string, declared connector.Columns) []string {
	declaredNames := declared.Names()
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(declaredNames, name) })
}
