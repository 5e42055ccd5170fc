package effects

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// String shows the plan to a person who is to approve it. It ends in a newline.
// Names and values with control characters are quoted, so they cannot send escape
// sequences to a terminal or forge a line of the plan.
func (p Plan) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Plan %s: %s, expires %s\n", printable(p.ID), formatCount(int64(len(p.Items)), "item"), formatTime(p.Expires))
	if !p.Request.IsZero() {
		fmt.Fprintf(&b, "Requested %s\n", p.Request)
	}
	for i := range p.Items {
		itemWriter{out: &b, it: &p.Items[i]}.write()
	}
	return b.String()
}

// String shows the audit as a phrase such as "by ann: close the month (ticket=12)". It is safe for a terminal.
func (a Audit) String() string {
	text := "by " + printable(cmp.Or(a.Actor, "an unnamed actor"))
	if a.Reason != "" {
		text += ": " + printable(a.Reason)
	}
	var labels []string
	for _, name := range slices.Sorted(maps.Keys(a.Labels)) {
		labels = append(labels, printable(name)+"="+printable(a.Labels[name]))
	}
	if labels != nil {
		text += " (" + strings.Join(labels, ", ") + ")"
	}
	return text
}

// An itemWriter writes one item of a plan as a heading and some labeled lines. A label in
// capitals warns that something is destroyed.
type itemWriter struct {
	out    *strings.Builder
	it     *Item
	indent string // sets the effects of a transaction apart from the items that follow it
}

func (w itemWriter) line(label string, parts ...string) {
	fmt.Fprintf(w.out, "%s    %-9s %s\n", w.indent, label, strings.Join(parts, ", "))
}

func (w itemWriter) write() {
	w.writeHeading()
	w.writeSelection()
	w.writeRowChanges()
	w.writeLosses()
	w.writeContent()
	w.writeColumns()
	for _, note := range w.it.Notes {
		w.line("note", printable(note))
	}
	for i := range w.it.Items {
		itemWriter{out: w.out, it: &w.it.Items[i], indent: w.indent + "    "}.write()
	}
}

func (w itemWriter) writeHeading() {
	it := w.it
	target := formatPaths(it.Path, it.Destination)
	if it.Table != "" && it.Table != it.Path {
		target = printable(it.Table) + " at " + target
	}
	if it.Format != "" {
		target += " (" + printable(it.Format) + ")"
	}
	if len(it.Items) > 0 {
		target = formatTransaction(it.Undoes, len(it.Items)) + ", all or none"
	}
	fmt.Fprintf(w.out, "\n%s[%s] %s: %s\n", w.indent, printable(it.ID), formatKind(it.Kind), target)
}

func (w itemWriter) writeSelection() {
	it := w.it
	if it.Current != nil {
		w.line("file", it.Current.facts()...)
	}
	if it.Snapshot != nil && it.Snapshot.Follows != 0 {
		w.line("follows", fmt.Sprint("snapshot ", it.Snapshot.Follows))
	}
	if len(it.Key) > 0 {
		label := "key"
		if it.Where != "" && (it.Kind == UpdateRows{}.Kind() || it.Kind == DeleteRows{}.Kind()) {
			label = "found by" // A query has selected the rows, and these columns need not be the table's key.
		}
		w.line(label, printable(strings.Join(it.Key, ", ")))
	}
	for _, assignment := range it.Set {
		w.line("sets", formatFilter(assignment))
	}
	if it.Where != "" {
		w.line("where", formatFilter(it.Where))
	}
}

func (w itemWriter) writeRowChanges() {
	it := w.it
	for _, c := range it.Changes {
		counts := strings.Join(c.facts(), ", ")
		if c.Path != it.Path {
			counts += " in " + printable(c.Path)
		}
		w.line("rows", counts)
		if c.Current != (File{}) {
			w.line("file", c.Current.facts()...)
		}
	}
	for i, s := range it.Samples {
		label := ""
		if i == 0 && len(it.Changes) == 0 { // No line of counts stands above the samples.
			label = "rows"
		}
		w.line(label, fmt.Sprintf("%-8s %s", printable(string(s.Role)), printable(s.Row)))
	}
	if it.Checkpoint > 0 {
		w.line("keeps", "a checkpoint of "+formatCount(int64(it.Checkpoint), "byte"))
	}
}

func (w itemWriter) writeLosses() {
	it := w.it
	if it.Purge && len(it.Unsearched) > 0 {
		w.line("PURGES", "the rows are erased from what was searched, and none is shown; check the SKIPS lines yourself")
	} else if it.Purge {
		w.line("PURGES", "the rows leave no trace in the table, and none is shown")
	}
	if it.Purge {
		w.line("frees", "the copies of the table that are staged for plans which can no longer be applied")
	}
	for _, loss := range it.Losses {
		w.line("LOSES", printable(loss.String()))
	}
	for _, skipped := range it.Unsearched {
		w.line("SKIPS", printable(skipped.Path)+": "+printable(skipped.Reason))
	}
	for _, s := range it.Expires {
		w.line("EXPIRES", fmt.Sprint("snapshot ", s.ID), printable(cmp.Or(s.Operation, "committed"))+" at "+formatTime(s.Time))
	}
	for _, path := range it.Removes {
		w.line("REMOVES", printable(path))
	}
}

func (w itemWriter) writeContent() {
	it := w.it
	var written []string
	if it.Rows != nil {
		written = append(written, formatCount(*it.Rows, "row"))
	}
	if it.Writes != nil {
		written = append(written, it.Writes.facts()...)
	}
	if written != nil {
		w.line("writes", written...)
	}
	if it.Replaces != nil {
		w.line("REPLACES", it.Replaces.facts()...)
	} else if it.Writes != nil && it.Snapshot == nil {
		w.line("replaces", "nothing")
	}
}

func (w itemWriter) writeColumns() {
	it := w.it
	if len(it.Columns) > 0 {
		w.line("columns", it.columnSummary()...)
	}
	for _, c := range it.ColumnChanges {
		switch name := printable(c.Name); {
		case c.RenamedFrom != "" && c.From == c.To:
			w.line("renames", printable(c.RenamedFrom)+" -> "+name)
		case c.RenamedFrom != "":
			w.line("renames", printable(c.RenamedFrom)+" "+c.From.String()+" -> "+name+" "+c.To.String())
		case c.From.Kind() == 0:
			w.line("adds", name+" "+c.To.String())
		case c.To.Kind() == 0:
			w.line("DROPS", name+" "+c.From.String())
		default:
			w.line("changes", name+" "+c.From.String()+" -> "+c.To.String())
		}
	}
}

func (it Item) columnSummary() []string {
	const maxColumns = 12
	var parts []string
	for _, c := range it.Columns[:min(maxColumns, len(it.Columns))] {
		parts = append(parts, printable(c.Name)+" "+c.Type.String())
	}
	if more := len(it.Columns) - maxColumns; more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	return parts
}

func (c RowChanges) facts() (facts []string) {
	add := func(rows int64, verb string) {
		if rows != 0 {
			facts = append(facts, formatNumber(rows)+" "+verb)
		}
	}
	add(c.Deleted, "DELETED")
	add(c.Updated, "updated")
	add(c.Appended, "appended")
	if facts == nil {
		return []string{"none changed"}
	}
	return facts
}

func (f File) facts() []string {
	const shortChecksum = len("sha256:") + 12
	facts := []string{formatCount(f.Size, "byte")}
	if !f.Modified.IsZero() {
		facts = append(facts, "modified "+formatTime(f.Modified))
	}
	if f.Checksum != "" {
		facts = append(facts, printable(f.Checksum[:min(shortChecksum, len(f.Checksum))]))
	}
	return facts
}

// String shows the outcome on one line, safe for a terminal.
func (o Outcome) String() string {
	if o.Item == "" && o.Status != Unknown { // [Do] has applied no plan.
		return o.Status.String() + ": " + printable(cmp.Or(o.Reason, "nothing to do"))
	}
	status, target := o.Status.String(), formatPaths(o.Path, o.Destination)
	if o.AlreadyApplied {
		status = "already applied"
	}
	if len(o.Items) > 0 {
		target = formatTransaction(o.Undoes, len(o.Items))
	}
	s := fmt.Sprintf("%s [%s] %s: %s", status, printable(o.Item), formatKind(o.Kind), target)
	if o.Reason != "" {
		s += ": " + printable(o.Reason)
	}
	if o.Kept != "" {
		s += "; the file is kept at " + printable(o.Kept)
	}
	return s
}

// String lists the counts that are not zero, as in "2 updated, 1 deleted".
func (c RowCounts) String() string {
	var counts []string
	add := func(rows int64, verb string) {
		if rows != 0 {
			counts = append(counts, formatNumber(rows)+" "+verb)
		}
	}
	add(c.Stored, "stored")
	add(c.Appended, "appended")
	add(c.Updated, "updated")
	add(c.Deleted, "deleted")
	return strings.Join(counts, ", ")
}
