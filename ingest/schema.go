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

// A learnedSchema is what a load has learned about the files of a table: their columns, the columns' types,
// and how they write dates and numbers. Later files are read with it.
type learnedSchema struct {
	Columns  []learnedColumn        `json:"columns"`
	Dialects map[string]dialect     `json:"dialects,omitempty"` // by separator
	Numbers  map[string]numberStyle `json:"numbers,omitempty"`  // by a column's name in the files

	// UserTable says that the table existed before the load did. A full refresh then does
	// not add the columns that it lacks, unless schema changes are allowed.
	UserTable bool `json:"user_table,omitempty"`

	// Removed names the columns that files have delivered and the user has dropped or renamed.
	Removed []string `json:"removed,omitempty"`

	// The fields above are saved in the table's checkpoint. Those below come from the inference for one
	// commit, and clone leaves them out.

	skippedFiles bool             // inference left some of the files out
	sampledOnly  bool             // inference read only the start of each file
	causes       map[string]*file // for each column that was added or retyped, a file that needs that change

	accepted map[*file]acceptance // the files that an earlier run loaded, and that the commit reads again
	rowless  map[*file]bool       // the files that name their columns and have no rows
	lacking  map[string][]*file   // for each column that the user made, the files with rows that lack it
	cleared  []string             // the columns that get another type, since their only values came from cut lines
}

// A learnedColumn is a column of the table that comes from the files.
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
	// been cut short. See [cutLineRetyper.forgetCutTypes].
	Provisional bool `json:"provisional,omitempty"`

	// TakesDates says that the column was widened from date to timestamp, and still reads a
	// date, which has no offset, as its midnight in UTC.
	TakesDates bool `json:"takes_dates,omitempty"`
}

// A dialect has the date formats and decimal marks that the files with one separator have proven, by column.
// Where those files disagree the entry is "", and each file then has to prove its own format.
// A file proves a format if its values can be read in no other way, as 25/03/2026 proves day before month.
type dialect struct {
	Dates formats.ByColumn `json:"dates,omitempty"`
	Marks formats.ByColumn `json:"marks,omitempty"`
}

// clone returns a copy of the saved fields, which may be modified without affecting s.
func (s learnedSchema) clone() learnedSchema {
	c := learnedSchema{Columns: slices.Clone(s.Columns), Dialects: map[string]dialect{}, Numbers: map[string]numberStyle{}}
	c.UserTable, c.Removed = s.UserTable, slices.Clone(s.Removed)
	maps.Copy(c.Numbers, s.Numbers)
	for separator, d := range s.Dialects {
		c.Dialects[separator] = dialect{maps.Clone(d.Dates), maps.Clone(d.Marks)}
	}
	return c
}

// column returns the column with a name, ignoring case, or nil.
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

// learnFormats records the date format and decimal mark that one file proves for a column.
func (s learnedSchema) learnFormats(separator, column string, e formats.Evidence) {
	provesNothing := e.DateFormat == "" && e.DecimalMark == ""
	if provesNothing || column == "*" { // In a ByColumn, * would stand for every column.
		return
	}
	d := s.Dialects[separator]
	s.Dialects[separator] = dialect{withFormat(d.Dates, column, e.DateFormat), withFormat(d.Marks, column, e.DecimalMark)}
}

// withFormat records that a file has proven a format for a column, and returns the updated map. If another
// file has proven a different one, it records "".
func withFormat(proven formats.ByColumn, column, format string) formats.ByColumn {
	if format == "" {
		return proven
	}
	if proven == nil {
		proven = formats.ByColumn{}
	}
	if earlier, ok := proven[column]; ok && earlier != format {
		format = ""
	}
	proven[column] = format
	return proven
}

func (s learnedSchema) hasDecimalCommas() bool {
	for _, d := range s.Dialects {
		if slices.Contains(slices.Collect(maps.Values(d.Marks)), ",") {
			return true
		}
	}
	return false
}

// tableColumns returns all the columns of a table with a learned schema, including the tracking and history
// columns. It fails if the load's key or latest_by does not suit them.
func (s *spec) tableColumns(learned learnedSchema) (all connector.Columns, _ error) {
	for _, c := range learned.Columns {
		all = append(all, connector.Column{Name: c.Name, Type: c.Type})
	}
	all = append(all, trackingColumns...)
	names := all.Names()
	for _, name := range append(slices.Clone(s.Key), s.LatestBy) {
		if name != "" && !slices.Contains(names, name) {
			return nil, connector.Errorf(connector.ErrNotFound, "the key or latest_by names %q, which is not a column of the table%s", name, suggest.Hint(name, names))
		}
	}
	if s.LatestBy == "" {
		return all, nil
	}
	i := slices.Index(names, s.LatestBy)
	order := all[i].Type
	isUntyped := i < len(learned.Columns) && learned.Columns[i].Untyped
	switch {
	case s.Mode == History && !merge.CanOrderHistory(order) && !isUntyped:
		return nil, invalid("latest_by needs a date, a time or an integer in the mode history, and %q has the type %s", s.LatestBy, order)
	case !merge.CanOrder(order):
		return nil, invalid("latest_by cannot be %q, since the type %s has no order", s.LatestBy, order)
	case s.Mode == History:
		all = append(all,
			connector.Column{Name: ValidFromColumn, Type: order},
			connector.Column{Name: ValidToColumn, Type: order},
			connector.Column{Name: CurrentColumn, Type: connector.Bool},
		)
	}
	return all, nil
}

// withLearnedFormats returns a copy of the formats that the load gives, plus the learned formats for the
// columns that have none. It leaves out the formats on which files disagree.
func withLearnedFormats(given, learned formats.ByColumn) formats.ByColumn {
	all := formats.ByColumn{}
	for column, format := range learned {
		if format != "" && given.For(column) == "" {
			all[column] = format
		}
	}
	maps.Copy(all, given)
	return all
}
