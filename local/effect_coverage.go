package local

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/text/unicode/norm"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/local/internal/disk"
)

// A coverage works out what a delete cannot see in the files of a table, so that it
// misses no row in silence. A gap is either refused or listed in the plan.
type coverage struct {
	change   *change
	searched map[int]string // the names of the table's columns that the search looks at, by field
}

func newCoverage(c *change, table *arrow.Schema) coverage {
	searched := map[int]string{}
	for _, field := range c.search.Fields {
		if field < table.NumFields() { // The others are virtual.
			searched[field] = table.Field(field).Name
		}
	}
	return coverage{c, searched}
}

// A searchedFile is one file of a table.
type searchedFile struct {
	path        string
	table       formats.Table        // with the file's own columns
	pathColumns []string             // the keys of its key=value folders
	lacks       func(field int) bool // whether it has no column for a field of the whole table
}

// gapsIn returns the parts of one file that the search does not reach.
func (v coverage) gapsIn(ctx context.Context, file searchedFile) (gaps []effects.Unsearched, err error) {
	name, lacks := file.path, file.lacks
	add := func(format string, args ...any) {
		gaps = append(gaps, effects.Unsearched{Path: name, Reason: fmt.Sprintf(format, args...)})
	}
	others, err := v.otherColumns(ctx, file)
	if err != nil {
		return nil, err
	}
	for _, field := range v.change.search.Fields {
		column, isReal := v.searched[field]
		if !isReal {
			continue
		}
		similar := slices.IndexFunc(others, func(other string) bool { return sameSpelling(other, column) })
		switch {
		case lacks(field) && similar >= 0 && others[similar] == column:
			return nil, connector.Errorf(connector.ErrInvalid,
				"%s has the column %q only after the rows that were sampled, so its rows would be missed; set sample to -1", name, column)
		case lacks(field) && similar >= 0:
			return nil, connector.Errorf(connector.ErrInvalid,
				"%s has no column %q, but has %q, so its rows would be missed; delete by a filter that tests both, joined with OR",
				name, column, others[similar])
		case lacks(field) && v.change.purge && v.isBlind(lacks):
			return nil, connector.Errorf(connector.ErrInvalid,
				"%s has no column %q, so a purge cannot tell which of its rows to erase; if it has none of them, add this to the filter: AND _file <> '%s'",
				name, column, strings.ReplaceAll(name, "'", "''"))
		case lacks(field) && !v.hasOtherSpelling(column, lacks):
			add("it has no column %q", column)
		case similar >= 0:
			add("its column %q was not searched, only %q", others[similar], column)
		}
		if slices.Contains(others, column+"_2") { // This is what a repeated name is called.
			add("its column %q was not searched, only %q", column+"_2", column)
		}
	}
	if partial, ok := file.table.(formats.PartialReader); ok {
		parts, err := partial.UnreadParts()
		if err != nil {
			return nil, err
		}
		for _, part := range parts {
			add("not searched: %s", part)
		}
	}
	return gaps, nil
}

// otherColumns returns the columns of a file that the search does not look at. For a
// purge it reads the whole file, if only that tells all its columns.
func (v coverage) otherColumns(ctx context.Context, file searchedFile) ([]string, error) {
	others := slices.Clone(file.pathColumns)
	for _, f := range file.table.Layout().Schema.Fields() {
		others = append(others, f.Name)
	}
	for _, column := range v.searched {
		others = slices.DeleteFunc(others, func(other string) bool { return other == column })
	}
	if sampled, ok := file.table.(formats.SampledSchema); ok && v.change.purge {
		late, err := sampled.LateColumns(ctx)
		return append(others, late...), err
	}
	return others, nil
}

// isBlind tells whether the columns that a file lacks keep every one of its rows from matching.
func (v coverage) isBlind(lacks func(field int) bool) bool {
	search := v.change.search
	if v.change.matched != nil || search.MayMatch == nil { // A key needs all its columns.
		return true
	}
	return !search.MayMatch(1, func(field int) formats.Bounds { return formats.Bounds{AllNulls: []bool{lacks(field)}} })[0]
}

// hasOtherSpelling tells whether the search looks at a column under another spelling, which the file has.
func (v coverage) hasOtherSpelling(column string, lacks func(field int) bool) bool {
	for field, other := range v.searched {
		if !lacks(field) && sameSpelling(other, column) {
			return true
		}
	}
	return false
}

// sameSpelling tells whether two column names differ only in case, spaces and punctuation.
func sameSpelling(a, b string) bool {
	letters := func(name string) string {
		return strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return unicode.ToLower(r)
			}
			return -1
		}, norm.NFKC.String(name))
	}
	return letters(a) != "" && letters(a) == letters(b)
}

// listMixedColumns adds to the plan each searched column whose type differs between members.
func (f *folderPlace) listMixedColumns(item *effects.Item, s *search) {
	columns := f.opened.Layout().Schema
	for _, field := range s.Fields {
		if field < columns.NumFields() && f.opened.FellBackToText(field) {
			item.Unsearched = append(item.Unsearched, effects.Unsearched{Path: f.pin.path, Reason: fmt.Sprintf(
				"its files disagree on the type of %q, so that was compared as text, and other spellings of a value do not match", columns.Field(field).Name)})
		}
	}
}

// listNonMembers adds to the plan each file under the table's path that is no member, and stays.
func (f *folderPlace) listNonMembers(ctx context.Context, item *effects.Item) error {
	leftOut, err := f.preview.disk.ListLeftOut(ctx, f.table.Path, f.pin.Set)
	if err != nil {
		return err
	}
	removed := map[string]bool{}
	for _, changed := range item.Changes {
		removed[sidecarOf(changed.Path)] = true
	}
	for _, file := range leftOut {
		if !removed[file.Path] || !file.Mode.IsRegular() {
			item.Unsearched = append(item.Unsearched, effects.Unsearched{Path: file.Path, Reason: "not searched: " + f.whyLeftOut(file)})
		}
	}
	slices.SortStableFunc(item.Unsearched, func(a, b effects.Unsearched) int { return strings.Compare(a.Path, b.Path) })
	return nil
}

func (f *folderPlace) whyLeftOut(file disk.LeftOut) string {
	folders := strings.Split(strings.TrimPrefix(file.Path, f.pin.Prefix()), "/")
	switch {
	case file.Mode.IsDir():
		return "the folder cannot be listed"
	case filescan.IsAsideFile(path.Base(file.Path)):
		return "its name is that of a hidden, temporary or marker file"
	case slices.ContainsFunc(folders[:len(folders)-1], filescan.IsAsideFolder):
		return "it lies in a hidden or temporary folder"
	case file.Mode&fs.ModeSymlink != 0:
		return "it is a link, and does not lead to a member"
	case !file.Mode.IsRegular():
		return "it is not a regular file"
	case !file.Matched:
		return "the glob matches its folder, but not the file"
	}
	return "its extension is unknown, or not that of the table's format"
}
