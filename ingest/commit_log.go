package ingest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/effects"
)

// DescribeChange describes one of [Table.Changes] in the words that the log uses for it.
func DescribeChange(c effects.ColumnChange) string {
	switch {
	case c.From.Kind() == 0:
		return fmt.Sprintf("new column %q of type %s", c.Name, c.To)
	case c.To.Kind() == 0:
		return fmt.Sprintf("column %q is dropped", c.Name)
	}
	return fmt.Sprintf("column %q changes from %s to %s", c.Name, c.From, c.To)
}

// logChanges describes the commit's schema changes in the log entries with some indexes. Each change
// goes in the entry of the file that caused it, or else in the first. Those entries count only if the
// commit does, so the log never has a change that the table lacks, or the reverse.
func (c *committer) logChanges(changes []effects.ColumnChange, entries []int) {
	if len(entries) == 0 {
		return
	}
	describe := func(column, text string) {
		at := 0
		if cause := c.view.learned.causes[column]; cause != nil {
			isOfCause := func(i int) bool { return c.log.shared.entries[i].File == sanitize(cause.Path) }
			at = max(0, slices.IndexFunc(entries, isOfCause))
		}
		entry := &c.log.shared.entries[entries[at]]
		entry.Detail = strings.TrimPrefix(entry.Detail+"; "+sanitize(text), "; ")
	}
	for _, change := range changes {
		describe(change.Name, DescribeChange(change))
	}
	for _, previous := range c.table.saved.Columns {
		if present, exists := c.table.presentType(previous.Name); exists && !isStoredAs(previous.Type, present) {
			describe(previous.Name, fmt.Sprintf("column %q was altered from %s to %s, which the load follows", previous.Name, previous.Type, present))
		}
	}
}
