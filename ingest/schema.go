package ingest

import (
	"maps"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/ingest/internal/merge"
	"github.com/berthdata/berth/internal/text/suggest"
)

// A shape is what has been learned of a table's files, and is used to read later ones.
type learnedSchema struct {
	Columns  []learnedColumn        `json:"columns"`
	Dialects map[string]dialect     `json:"dialects,omitempty"` // by separator
	Numbers  map[string]numberStyle `json:"numbers,omitempty"`  // by a column's name in the files

	// UserTable says that the table existed before the load did. A full refresh then does
	// not add the columns that it lacks, unless schema changes are allowed.
	UserTable bool `json:"user_table,omitempty"`

	// Removed names the columns that files have delivered and the user has dropped or renamed.
	Removed []string `json:"removed,omitempty"`

	skippedFiles bool // it comes from a survey that left some files out

	sampledOnly bool             // it comes from a survey that read only the start of each file
	causes      map[string]*file // for each column that the survey added or retyped, a file that needs that

	accepted map[*file]acceptance // the files that an earlier run loaded, and that the commit reads again
	rowless  map[*file]bool       // the files that name their columns and have no rows
	lacking  map[string][]*file   // for each column that the user made, the files with rows that lack it
	cleared  []string             // the columns that get another type, since their only values came from cut lines
}

// A shapeColumn is a column of the table that comes from the files.
type learnedColumn struct {
	Name    string         `json:"name"`
	Source  string         `json:"source"` // its name in the files
	Type    connector.Type `json:"type"`
	Untyped bool           `json:"open,omitempty"` // it has had no values, and is a string until it does

	// UserDefined says that the user created the column or changed its type. The type is
	// then the table's, and a full refresh neither infers it again nor drops the column.
	UserDefined bool `json:"user_defined,omitempty"`

	// UserMade says that the user created the column, and so may have values in it that no
	// file delivered. It is never set to NULL for a file that lacks it.
	UserMade bool `json:"user_made,omitempty"`

	// LackedBy names the files that lacked a UserMade column when [Replace] last loaded them.
	LackedBy []string `json:"lacked_by,omitempty"`

	// Provisional says that the type was inferred only from files whose last line may have
	// been cut short. See [table.reopenCutColumns].
	Provisional bool `json:"provisional,omitempty"`

	// TakesDates says that the column was widened from date to timestamp, and still reads a
	// date, which has no offset, as its midnight in UTC.
	TakesDates bool `json:"takes_dates,omitempty"`
}

// A dialect is how the files with one separator have proven to spell their columns.
// Where they disagree it has "", and each file has to prove it for itself.
type dialect struct {
	Dates formats.ByColumn `json:"dates,omitempty"`
	Marks formats.ByColumn `json:"marks,omitempty"`
}

func (s learnedSchema) clone() learnedSchema {
	c := learnedSchema{Columns: slices.Clone(s.Columns), Dialects: map[string]dialect{}, Numbers: map[string]numberStyle{}}
	c.UserTable, c.Removed = s.UserTable, slices.Clone(s.Removed)
	maps.Copy(c.Numbers, s.Numbers)
	for separator, d := range s.Dialects {
		c.Dialects[separator] = dialect{maps.Clone(d.Dates), maps.Clone(d.Marks)}
	}
	return c
}

// column returns the column with a name, in any case, or nil.
func (s learnedSchema) column(name string) *learnedColumn {
	i := slices.IndexFunc(s.Columns, func(c learnedColumn) bool { return strings.EqualFold(c.Name, name) })
	if i < 0 {
		return nil
	}
	return &s.Columns[i]
}

// wasRemoved reports whether the user has dropped or renamed a column that files delivered.
func (s learnedSchema) wasRemoved(name string) bool {
	return slices.ContainsFunc(s.Removed, func(removed string) bool { return strings.EqualFold(removed, name) })
}

// learn takes in what one file proves of a column's spelling.
func (s learnedSchema) learnFormats(separator, column string, e formats.Evidence) {
	if e.DateFormat == "" && e.DecimalMark == "" || column == "*" {
		return
	}
	d := s.Dialects[separator]
	s.Dialects[separator] = dialect{vote(d.Dates, column, e.DateFormat), vote(d.Marks, column, e.DecimalMark)}
}

func vote(agreed formats.ByColumn, column, spelling string) formats.ByColumn {
	if earlier, voted := agreed[column]; spelling == "" {
		return agreed
	} else if voted && earlier != spelling {
		spelling = ""
	} else if agreed == nil {
		agreed = formats.ByColumn{}
	}
	agreed[column] = spelling
	return agreed
}

func (s learnedSchema) hasDecimalCommas() bool {
	for _, d := range s.Dialects {
		if slices.Contains(slices.Collect(maps.Values(d.Marks)), ",") {
			return true
		}
	}
	return false
}

// columnsOf returns all those of a table with a shape, and checks that the load can be
// carried out with them.
func (s *spec) tableColumns(learned learnedSchema) (all connector.Columns, _ error) {
	for _, c := range learned.Columns {
		all = append(all, connector.Column{Name: c.Name, Type: c.Type})
	}
	all = append(all, trackingColumns...)
	names := all.Names()
	for _, name := range append(slices.Clone(s.Key), s.LatestBy) {
		if name != "" && !slices.Contains(names, name) {
			return nil, connector.Errorf(connector.ErrNotFound, "the key or latest_by names %q, which is no column of the table%s", name, suggest.Hint(name, names))
		}
	}
	if s.LatestBy == "" {
		return all, nil
	}
	i := slices.Index(names, s.LatestBy)
	order, open := all[i].Type, i < len(learned.Columns) && learned.Columns[i].Untyped
	switch {
	case s.Mode == History && !merge.Times(order) && !open:
		return nil, invalid("latest_by needs a date, a time or an integer in the mode history, and %q has the type %s", s.LatestBy, order)
	case !merge.Sorts(order):
		return nil, invalid("latest_by cannot be %q, since the type %s has no order", s.LatestBy, order)
	case s.Mode == History:
		all = append(all, connector.Columns{{Name: ValidFromColumn, Type: order}, {Name: ValidToColumn, Type: order}, {Name: CurrentColumn, Type: connector.Bool}}...)
	}
	return all, nil
}
