package rowedit

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/text/unicode/norm"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
)

// A Coverage finds the parts of a table's files that the search of a delete cannot reach, so
// that the delete never misses a row silently. Each gap is either an error or listed in the plan.
type Coverage struct {
	change   *Change
	searched map[int]string // the names of the columns that the search reads, by field
}

// NewCoverage returns the Coverage of a change, which must not be an append, in a table with the given columns.
func NewCoverage(change *Change, table *arrow.Schema) Coverage {
	searched := map[int]string{}
	for _, field := range change.Request().Fields {
		// Fields past the table's own, such as _file, are stored in no file, so no file can lack them.
		if field < table.NumFields() {
			searched[field] = table.Field(field).Name
		}
	}
	return Coverage{change: change, searched: searched}
}

// A File is one of the files that a delete searches.
type File struct {
	Path        string
	Table       formats.Table        // the file on its own, with its own columns
	PathColumns []string             // the keys of the key=value folders that it is in
	Lacks       func(field int) bool // reports whether it has no column for a field of the whole table
}

// Gaps returns the parts of a file that the search does not reach. It fails if the file is
// likely to hold rows that the delete was meant for and would miss.
func (c Coverage) Gaps(ctx context.Context, file File) ([]effects.Unsearched, error) {
	unsearchedNames, err := c.unsearchedColumns(ctx, file)
	if err != nil {
		return nil, err
	}
	var gaps []effects.Unsearched
	addGap := func(format string, args ...any) {
		gaps = append(gaps, effects.Unsearched{Path: file.Path, Reason: fmt.Sprintf(format, args...)})
	}
	for _, field := range c.change.Request().Fields {
		name, isTableColumn := c.searched[field]
		if !isTableColumn {
			continue
		}
		similarName := ""
		similarIndex := slices.IndexFunc(unsearchedNames, func(other string) bool { return similarNames(other, name) })
		hasSimilar := similarIndex >= 0
		if hasSimilar {
			similarName = unsearchedNames[similarIndex]
		}
		lacks := file.Lacks(field)
		// Lacks goes by the sampled rows. A column that first appears after those rows is listed as unsearched.
		appearsAfterSample := lacks && hasSimilar && similarName == name
		switch {
		case appearsAfterSample:
			return nil, connector.Errorf(connector.ErrInvalid,
				"%s has the column %q only after the rows that were sampled, so its rows would be missed; set sample to -1", file.Path, name)
		case lacks && hasSimilar:
			return nil, connector.Errorf(connector.ErrInvalid,
				"%s has no column %q, but has %q, so its rows would be missed; delete by a filter that tests both, joined with OR",
				file.Path, name, similarName)
		case lacks && c.change.Purge && c.missingColumnsPreventMatch(file):
			// The search would skip the whole file only because the column is missing. The file may still hold
			// the rows that are to be erased, so a purge must not report success.
			return nil, connector.Errorf(connector.ErrInvalid,
				"%s has no column %q, so a purge cannot tell which of its rows to erase; if it has none of them, add this to the filter: AND _file <> '%s'",
				file.Path, name, strings.ReplaceAll(file.Path, "'", "''"))
		case lacks && !c.searchesSimilarColumn(file, name):
			addGap("it has no column %q", name)
		case hasSimilar:
			addGap("its column %q was not searched, only %q", similarName, name)
		}
		// Readers add _2 to the second of two columns that have the same name.
		if repeated := name + "_2"; slices.Contains(unsearchedNames, repeated) {
			addGap("its column %q was not searched, only %q", repeated, name)
		}
	}
	if partial, ok := file.Table.(formats.PartialReader); ok {
		parts, err := partial.UnreadParts()
		if err != nil {
			return nil, err
		}
		for _, part := range parts {
			addGap("not searched: %s", part)
		}
	}
	return gaps, nil
}

// unsearchedColumns returns the columns of a file that the search does not read. If the file's
// columns were inferred from a sample, a purge reads the whole file to find any others.
func (c Coverage) unsearchedColumns(ctx context.Context, file File) ([]string, error) {
	names := slices.Clone(file.PathColumns)
	for _, field := range file.Table.Layout().Schema.Fields() {
		names = append(names, field.Name)
	}
	for _, searched := range c.searched {
		names = slices.DeleteFunc(names, func(name string) bool { return name == searched })
	}
	if sampled, ok := file.Table.(formats.SampledSchema); ok && c.change.Purge {
		late, err := sampled.LateColumns(ctx)
		return append(names, late...), err
	}
	return names, nil
}

// missingColumnsPreventMatch reports whether the columns that a file lacks keep all of its rows from matching.
func (c Coverage) missingColumnsPreventMatch(file File) bool {
	mayMatch := c.change.Request().MayMatch
	if c.change.search.byValues || mayMatch == nil {
		return true // A search by values needs all of its columns.
	}
	// Treat the file as one part, of which it is known only that the missing columns are all NULL.
	const parts = 1
	bounds := func(field int) formats.Bounds { return formats.Bounds{AllNulls: []bool{file.Lacks(field)}} }
	mayMatchByPart := mayMatch(parts, bounds)
	return !mayMatchByPart[0]
}

// searchesSimilarColumn reports whether the search reads a column that the file has, and
// whose name is similar to the given one.
func (c Coverage) searchesSimilarColumn(file File, name string) bool {
	for field, other := range c.searched {
		if !file.Lacks(field) && similarNames(other, name) {
			return true
		}
	}
	return false
}

// similarNames reports whether two column names differ only in case, spaces and punctuation.
func similarNames(a, b string) bool {
	folded := lettersAndDigits(a)
	return folded != "" && folded == lettersAndDigits(b)
}

func lettersAndDigits(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(name))
}
