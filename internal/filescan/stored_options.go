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

// StoredTypesAdvice tells the user what to do about a file whose stored types cannot be used.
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

// strictColumns returns the value for [formats.Options.Strict]: the stored columns that are not
// declared, and that may have cells from another program. The other stored columns hold only what
// an effect wrote, or what it read with a type that the user had declared.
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
