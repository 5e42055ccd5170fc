package union

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berthdata/berth/formats"
)

// Lacks tells whether a field of the table is NULL in all the member's rows because
// neither its file nor its path has a column of that name.
func (o *Opened) Lacks(field int) bool {
	t := o.union
	return field < t.layout.Schema.NumFields() && o.place[field] < 0 && !slices.Contains(t.pathColumns(o.index), t.fields[field].Name)
}

// PathColumns returns the keys of the key=value folders that the member lies in.
func (o *Opened) PathColumns() []string { return o.union.pathColumns(o.index) }

func (t *Table) pathColumns(index int) []string {
	return Keys(t.in.Members[index].Path[len(t.in.Base):])
}

// FellBackToText tells whether a column is text only because the members disagree on
// its type, so that one value may be spelled in several ways.
func (t *Table) FellBackToText(field int) bool {
	f := t.findings[t.fields[field].Name]
	return f != nil && f.typed && f.inText && t.fields[field].Type.ID() == arrow.STRING
}

// MatchingOrLacking is [Table.Matching], except that it does not rule out a member
// for having no folder with some key.
func (t *Table) MatchingOrLacking(req formats.Request) []int {
	if mayMatch := req.MayMatch; mayMatch != nil && t.in.Options.UnionByName {
		req.MayMatch = func(parts int, bounds func(field int) formats.Bounds) []bool {
			return mayMatch(parts, func(field int) formats.Bounds {
				b := bounds(field)
				for index, allNulls := range b.AllNulls {
					b.AllNulls[index] = allNulls && slices.Contains(t.pathColumns(index), t.fields[field].Name)
				}
				return b
			})
		}
	}
	return t.Matching(req)
}
