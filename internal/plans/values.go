package plans

import (
	"slices"
	"strings"

	"github.com/berthdata/berth/effects"
)

// An item shows values of rows in its samples, its filter and its assignments. It also shows them in
// paths such as email=ada/1.parquet, by which it lists the files of a partitioned table, and in some notes.

// QuotedValue must introduce any cell that a note quotes, so that the note is erased with the other values.
const QuotedValue = "values such as"

// ShowsValues reports whether [WithoutValues] would change an item.
func ShowsValues(item effects.Item) bool {
	hasValue := partitionTest(item)
	return len(item.Samples) > 0 || item.Where != "" || len(item.Set) > 0 ||
		slices.ContainsFunc(item.Removes, hasValue) ||
		slices.ContainsFunc(item.Changes, func(c effects.RowChanges) bool { return hasValue(c.Path) }) ||
		slices.ContainsFunc(item.Unsearched, func(u effects.Unsearched) bool { return hasValue(u.Path) }) ||
		slices.ContainsFunc(item.Notes, noteShowsValue) ||
		slices.ContainsFunc(item.Items, ShowsValues)
}

// WithoutValues returns a copy of an item that shows no value of a row. It keeps the counts of rows.
// Those of a file in a partition move to the path of the table.
func WithoutValues(item effects.Item) effects.Item {
	hasValue := partitionTest(item)
	item.Samples, item.Where, item.Set = nil, "", nil
	item.Removes = slices.DeleteFunc(slices.Clone(item.Removes), hasValue)
	item.Notes = slices.DeleteFunc(slices.Clone(item.Notes), noteShowsValue)
	item.Changes, item.Unsearched, item.Items = slices.Clone(item.Changes), slices.Clone(item.Unsearched), slices.Clone(item.Items)
	for i, change := range item.Changes {
		if hasValue(change.Path) {
			item.Changes[i].Path = item.Path
		}
	}
	for i, unsearched := range item.Unsearched {
		if hasValue(unsearched.Path) {
			item.Unsearched[i].Path = item.Path
		}
	}
	for i, step := range item.Items {
		item.Items[i] = WithoutValues(step)
	}
	return item
}

func noteShowsValue(note string) bool {
	return namesPartition(note) || strings.Contains(note, QuotedValue)
}

// partitionTest returns a function that reports whether a path leads into a partition of the item's table.
func partitionTest(item effects.Item) func(path string) bool {
	return func(path string) bool { return namesPartition(strings.TrimPrefix(path, item.Path)) }
}

// namesPartition reports whether text has a directory of the form key=value in it.
func namesPartition(text string) bool {
	_, afterEquals, _ := strings.Cut(text, "=")
	return strings.Contains(afterEquals, "/")
}
