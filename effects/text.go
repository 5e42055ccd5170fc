package effects

import (
	"cmp"
	"fmt"
	"strings"
)

// String shows the plan to a person who is to approve it. It ends in a newline.
// Users' text cannot act on a terminal or pass for another line.
func (p Plan) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Plan %s: %s, expires %s\n", printable(p.ID), count(int64(len(p.Items)), "item"), moment(p.Expires))
	for _, item := range p.Items {
		item.write(&b)
	}
	return b.String()
}

func (it Item) write(b *strings.Builder) {
	line := func(label string, parts ...string) { fmt.Fprintf(b, "    %-9s %s\n", label, strings.Join(parts, ", ")) }

	target := route(it.Path, it.Destination)
	if it.Table != "" && it.Table != it.Path {
		target = printable(it.Table) + " at " + target
	}
	if it.Format != "" {
		target += " (" + printable(it.Format) + ")"
	}
	fmt.Fprintf(b, "\n[%s] %s: %s\n", printable(it.ID), verb(it.Kind), target)

	if it.Current != nil {
		line("file", it.Current.facts()...)
	}
	if it.Snapshot != nil && it.Snapshot.Follows != 0 {
		line("follows", fmt.Sprint("snapshot ", it.Snapshot.Follows))
	}
	if len(it.Key) > 0 {
		line("key", printable(strings.Join(it.Key, ", ")))
	}
	if it.Where != "" {
		line("where", abridged(it.Where))
	}
	for _, c := range it.Changes {
		counts := strings.Join(c.facts(), ", ")
		if c.Path != it.Path {
			counts += " in " + printable(c.Path)
		}
		line("rows", counts)
		if c.Current != (File{}) {
			line("file", c.Current.facts()...)
		}
	}
	for _, s := range it.Samples {
		line("", fmt.Sprintf("%-8s %s", printable(string(s.Role)), printable(s.Row)))
	}
	if it.Checkpoint > 0 {
		line("keeps", "a checkpoint of "+count(int64(it.Checkpoint), "byte"))
	}
	if it.Purge && len(it.Unsearched) > 0 {
		line("PURGES", "the rows are erased from what was searched, and none is shown; check the SKIPS lines yourself")
	} else if it.Purge {
		line("PURGES", "the rows leave no trace in the table, and none is shown")
	}
	if it.Purge {
		line("frees", "the copies of the table that are staged for plans which can no longer be applied")
	}
	for _, loss := range it.Losses {
		line("LOSES", printable(loss.String()))
	}
	for _, skipped := range it.Unsearched {
		line("SKIPS", printable(skipped.Path)+": "+printable(skipped.Reason))
	}
	for _, s := range it.Expires {
		line("EXPIRES", fmt.Sprint("snapshot ", s.ID), printable(cmp.Or(s.Operation, "committed"))+" at "+moment(s.Time))
	}
	for _, path := range it.Removes {
		line("REMOVES", printable(path))
	}
	var written []string
	if it.Rows != nil {
		written = append(written, count(*it.Rows, "row"))
	}
	if it.Writes != nil {
		written = append(written, it.Writes.facts()...)
	}
	if written != nil {
		line("writes", written...)
	}
	if it.Replaces != nil {
		line("REPLACES", it.Replaces.facts()...)
	} else if it.Writes != nil && it.Snapshot == nil {
		line("replaces", "nothing")
	}
	if len(it.Columns) > 0 {
		line("columns", it.columnSummary()...)
	}
	for _, c := range it.ColumnChanges {
		switch name := printable(c.Name); {
		case c.From.Kind() == 0:
			line("adds", name+" "+c.To.String())
		case c.To.Kind() == 0:
			line("DROPS", name+" "+c.From.String())
		default:
			line("changes", name+" "+c.From.String()+" -> "+c.To.String())
		}
	}
	for _, note := range it.Notes {
		line("note", printable(note))
	}
}

func (it Item) columnSummary() []string {
	const shown = 12
	var parts []string
	for _, c := range it.Columns[:min(shown, len(it.Columns))] {
		parts = append(parts, printable(c.Name)+" "+c.Type.String())
	}
	if more := len(it.Columns) - shown; more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	return parts
}

func (c RowChanges) facts() (facts []string) {
	for i, n := range []int64{c.Deleted, c.Updated, c.Appended} {
		if n != 0 {
			facts = append(facts, grouped(n)+[]string{" DELETED", " updated", " appended"}[i])
		}
	}
	if facts == nil {
		return []string{"none changed"}
	}
	return facts
}

func (f File) facts() []string {
	const shown = len("sha256:") + 12
	facts := []string{count(f.Size, "byte")}
	if !f.Modified.IsZero() {
		facts = append(facts, "modified "+moment(f.Modified))
	}
	if f.Checksum != "" {
		facts = append(facts, printable(f.Checksum[:min(shown, len(f.Checksum))]))
	}
	return facts
}

// String shows the outcome on one line, safe for a terminal.
func (o Outcome) String() string {
	s := fmt.Sprintf("%s [%s] %s: %s", o.Status, printable(o.Item), verb(o.Kind), route(o.Path, o.Destination))
	if o.Reason != "" {
		s += ": " + printable(o.Reason)
	}
	if o.Kept != "" {
		s += "; the file is kept at " + printable(o.Kept)
	}
	return s
}
