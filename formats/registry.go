package formats

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// A Definition describes a format to [Register]. It has a Codec if a table is one
// file, or a TableFormat if a table is a directory that has metadata of its own.
//
// Code that treats formats differently should go by these fields, and not by Name.
type Definition struct {
	// Name is what users write as a table's "format". It must be in lower case.
	Name string

	// Extensions are the endings of file names that imply the format, in lower case
	// and with the dot. New files get the first. A Codec needs at least one.
	Extensions []string

	Codec       Format
	TableFormat TableFormat

	// OptionKeys are the JSON keys of the [Options] that the format uses, apart from
	// "columns". A table of this format alone is refused if it sets any other, since that would have no effect.
	OptionKeys []string

	// CustomOptions are the keys of [Options.FormatOptions] that the format uses.
	CustomOptions []string

	// CheckOptions, unless it is nil, checks the values of the options that a user
	// gave. It is called when a table is declared, before any file is opened.
	CheckOptions func(Options) error

	// Separator is the default for [Options.Separator], if there is one.
	Separator string

	// Untyped says that a file does not record the types of its columns. Berth then records
	// the types of the files that it writes, and writes structs and maps as JSON.
	//
	// The Codec must heed every field of [Options] that concerns types, and fill in [Layout.Evidence].
	// Each table that it opens must be a [Reparser]. Otherwise values can change without an error. A format
	// outside this module should get all that from the package formats/lines, which sets Untyped and PlainText.
	Untyped bool

	// PlainText says that a file is lines of characters. Its name may then end in .gz or
	// .zst, which sets [Options.Compression], and a new file that overwrites it keeps its line
	// ends and the rest of its [Style].
	// A load takes only the new rows of such a file if it has grown.
	PlainText bool

	// KeyedRecords says that each record names its own fields, as in JSON, so that a
	// column exists only as long as some record has it.
	KeyedRecords bool

	// CheapRewrite says that rewriting an uncompressed UTF-8 file costs little more than
	// searching it. A delete then does not search the file first.
	CheapRewrite bool

	// Editable says that the tables which Codec opens are [Editor]s. Without it a
	// file can be replaced, but rows cannot be appended to it, updated or deleted.
	Editable bool

	// ReadOnly says that Codec cannot write, so new files in a folder get another format.
	ReadOnly bool
}

var registry struct {
	sync.RWMutex
	definitions []Definition // sorted by name; replaced, and never changed in place
}

// Register makes a format available to every connection that has files, by its name and its
// extensions. A format's package calls it from an init function. It panics if the
// definition is incomplete, or if its name or one of its extensions is taken.
func Register(definition Definition) {
	registry.Lock()
	defer registry.Unlock()
	if problem := definition.problem(registry.definitions); problem != "" {
		panic(fmt.Sprintf("formats: cannot register %q: %s", definition.Name, problem))
	}
	all := append(slices.Clone(registry.definitions), definition)
	slices.SortFunc(all, func(a, b Definition) int { return cmp.Compare(a.Name, b.Name) })
	registry.definitions = all
}

// problem returns why d cannot be registered beside others, or "" if it can.
func (d Definition) problem(others []Definition) string {
	switch {
	case d.Name == "" || d.Name != strings.ToLower(d.Name):
		return "it needs a name in lower case"
	case (d.Codec == nil) == (d.TableFormat == nil):
		return "it needs either a Codec or a TableFormat"
	case d.Codec != nil && len(d.Extensions) == 0:
		return "a Codec needs an extension"
	case d.TableFormat != nil && len(d.Extensions) > 0:
		return "a TableFormat is a directory, and has no extension"
	case d.TableFormat != nil && d.TableFormat.Signature().MetadataDir == "":
		return "a TableFormat needs a MetadataDir in its Signature"
	}
	for _, extension := range d.Extensions {
		if len(extension) < 2 || strings.LastIndexByte(extension, '.') != 0 || extension != strings.ToLower(extension) {
			return fmt.Sprintf("the extension %q must be in lower case, and have one dot, at its start", extension)
		}
	}
	for _, other := range others {
		if other.Name == d.Name {
			return "the name is taken"
		}
		for _, extension := range d.Extensions {
			if slices.Contains(other.Extensions, extension) {
				return fmt.Sprintf("the extension %s belongs to %s", extension, other.Name)
			}
		}
	}
	return ""
}

func definitions() []Definition {
	registry.RLock()
	defer registry.RUnlock()
	return registry.definitions
}

// Registered returns the registered formats, sorted by name.
func Registered() []Definition { return slices.Clone(definitions()) }

// Names returns the names of the registered formats, sorted.
func Names() []string {
	var names []string
	for _, d := range definitions() {
		names = append(names, d.Name)
	}
	return names
}

// Lookup returns the format that has a name, in any letter case.
func Lookup(name string) (Definition, bool) {
	return find(func(d *Definition) bool { return strings.EqualFold(d.Name, name) })
}

// LookupExtension returns the format that has an extension, such as ".csv", in any letter case.
func LookupExtension(extension string) (Definition, bool) {
	extension = strings.ToLower(extension)
	return find(func(d *Definition) bool { return slices.Contains(d.Extensions, extension) })
}

func find(matches func(*Definition) bool) (Definition, bool) {
	all := definitions()
	for i := range all {
		if matches(&all[i]) {
			return all[i], true
		}
	}
	return Definition{}, false
}
