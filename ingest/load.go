package ingest

import (
	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A Load says which files go into which table, and how. Only Path is required.
// Its JSON keys are those of an entry of "loads" in berth.json.
type Load struct {
	// Name identifies the load. A table takes the rows of only one load. The default is the name of the table.
	Name string `json:"-"`

	// Path is a file, a folder or a glob. {{date}} in it stands for a date.
	Path string `json:"path"`

	// DatePattern is the format of the date in a file's path, made of %Y %y %m %b %d %F %H %M %S and %%.
	// A file whose path has no such date is left out. If Path has {{date}}, the date is there, and the
	// default format is %Y-%m-%d. Otherwise it is the last date in the path.
	DatePattern string `json:"date_pattern,omitempty"`

	// LookbackDays, unless it is 0, ignores the files from more than that many days before today, in
	// UTC. A file's age comes from the date in its path, or else from its modification time.
	LookbackDays int `json:"lookback_days,omitempty"`

	// Settle is how long a file must stay unchanged before it is loaded. The default is one second.
	Settle *Duration `json:"settle,omitempty"`

	// Table is the destination. By default it is named after the last folder of
	// Path before any wildcard, or after the file if Path is one.
	Table string `json:"table,omitempty"`

	// TablePerFile loads each file into a table that is named after it, in snake_case and
	// without its extension and date. Table is then a prefix, such as "raw.".
	TablePerFile bool `json:"table_per_file,omitempty"`

	// Mode is [Mirror] by default. Changing Mode or Key takes a full refresh.
	Mode Mode `json:"mode,omitempty"`

	// Key names the columns of the table that identify a row. It may include tracking columns.
	Key []string `json:"key,omitempty"`

	// LatestBy is the column that orders the rows of a key. By default it is
	// _file_date if files have dates, and otherwise _loaded_at. If two rows tie, the one from the
	// later run wins, then the one from the later path, and then the later line.
	LatestBy string `json:"latest_by,omitempty"`

	// Fields rename, skip or convert columns of the files. With OnlyFields, all other columns are left out.
	Fields     []Field `json:"fields,omitempty"`
	OnlyFields bool    `json:"only_fields,omitempty"`

	// SnakeCase turns a column such as "Order ID" into order_id, unless it is renamed.
	SnakeCase bool `json:"snake_case,omitempty"`

	// SchemaChanges says what becomes of a file whose columns or types are not the table's.
	// The default is [Refuse].
	SchemaChanges SchemaChanges `json:"schema_changes,omitempty"`

	// MaxRejects is how many bad rows a file may have. They go to the table [Load.RejectsTable].
	MaxRejects int `json:"max_rejects,omitempty"`

	// ArchiveTo is a folder of the files' connection. Each file that is loaded is
	// moved to ArchiveTo/RUN/PATH, where RUN is [Report.Run]. A file that later arrives at the same path is new.
	ArchiveTo string `json:"archive_to,omitempty"`

	// AllowEmpty turns off the checks against lost input. The folder may then be missing, all the files
	// may be gone, a file may be emptied or truncated, and [Replace] may find no rows.
	AllowEmpty bool `json:"allow_empty,omitempty"`

	// Format and Options say how to read a file, as they do for a declared table.
	// They refer to a column by its name in the file, and not in the table.
	Format string `json:"format,omitempty"`
	formats.Options
}

// A Mode says what becomes of the rows of a file.
type Mode string

// The modes.
const (
	// Mirror replaces the rows of an updated file, and sets [DeletedColumn] in the rows of a deleted file.
	Mirror Mode = "mirror"

	// Append adds the rows of each new or rewritten file once. Of a file that only grew, it adds the new rows.
	// With a key, it adds only the first row of each key.
	Append Mode = "append"

	// Replace replaces all the table's rows with those of the present files. If one file fails, nothing changes.
	// With a key, it keeps the latest row of each key.
	Replace Mode = "replace"

	// Upsert keeps the latest row of each key.
	Upsert Mode = "upsert"

	// History keeps each version of a key's row, with [ValidFromColumn], [ValidToColumn] and [CurrentColumn].
	History Mode = "history"
)

// followsDeletions reports whether deleting a file affects its rows in the table.
func (m Mode) followsDeletions() bool { return m == Mirror || m == Replace }

// SchemaChanges is a policy for files whose columns or types are not those of the table.
type SchemaChanges string

// The policies.
const (
	// Refuse fails such a file, and leaves the table's columns as they are.
	Refuse SchemaChanges = "refuse"

	// Evolve adds new columns, loads NULL into those that a file lacks, and widens a type
	// in place where no stored value changes. Each change is in the log and the [Report].
	Evolve SchemaChanges = "evolve"
)

// A Field maps one column of the files. Several fields may be renamed to one column of the
// table, as long as no file has more than one of them. If only one of those fields says how to
// parse its values, its settings hold for every name that goes into the column.
type Field struct {
	Name       string         `json:"name"`                  // in the files
	Skip       bool           `json:"skip,omitempty"`        // leave it out
	Rename     string         `json:"rename,omitempty"`      // its name in the table
	Type       connector.Type `json:"type,omitzero"`         // in place of the inferred one
	DateFormat string         `json:"date_format,omitempty"` // in strftime's directives; [formats.JoinDateFormats] gives several

	// Substitute replaces whole cells before they are given their Type, which is
	// then string by default. The empty text stands for NULL, on either side.
	Substitute map[string]string `json:"substitute,omitempty"`
}

// UnmarshalJSON reads a field as berth.json has it, where date_format may be a list.
func (f *Field) UnmarshalJSON(data []byte) error {
	type plainField Field // It lacks this method.
	decoded := struct {
		plainField
		DateFormat formats.OptionValue `json:"date_format"`
	}{plainField(*f), formats.OptionValue(f.DateFormat)}
	if err := (connector.Settings{JSON: data}).Decode(&decoded); err != nil {
		return err
	}
	*f = Field(decoded.plainField)
	f.DateFormat = string(decoded.DateFormat)
	return nil
}

// A Duration is written as text, such as "30s".
type Duration = connector.Duration
