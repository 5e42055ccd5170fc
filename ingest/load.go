package ingest

import (
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A Load says which files go into which table, and how. Only Path is required.
// Its JSON keys are those of an entry of "loads" in berth.json.
type Load struct {
	// Name tells the load from others: a table takes the rows of only one. By
	// default it is that of the table.
	Name string `json:"-"`

	// Path is a file, a folder or a glob. {{date}} in it stands for a date.
	Path string `json:"path"`

	// DatePattern spells the date in a file's path with %Y %y %m %b %d %F %H %M %S
	// and %%. A file without one is left out. The date is at {{date}}, where the
	// default is %Y-%m-%d, or else it is the last in the path.
	DatePattern string `json:"date_pattern,omitempty"`

	// LookbackDays, unless it is 0, leaves alone the files from more than so many
	// days before today, by their date or else their modification time in UTC.
	LookbackDays int `json:"lookback_days,omitempty"`

	// Settle is how long a file must stay as it is to be loaded; a second if it is nil.
	Settle *Duration `json:"settle,omitempty"`

	// Table is the destination. By default it is named after the last folder of
	// Path before any wildcard, or after the file if Path is one.
	Table string `json:"table,omitempty"`

	// TablePerFile loads each file into the table of its name, in snake_case and
	// without its extension and date. Table is then a prefix, such as "raw.".
	TablePerFile bool `json:"table_per_file,omitempty"`

	// Mode is [Mirror] if it is empty. To change it, or Key, takes a full refresh.
	Mode Mode `json:"mode,omitempty"`

	// Key names the columns of the table that identify a row, tracking columns among them.
	Key []string `json:"key,omitempty"`

	// LatestBy is the column that orders the rows of a key. By default it is
	// _file_date if files have dates, and else _loaded_at. Of equals, the later
	// load wins, then the later path, then the later line.
	LatestBy string `json:"latest_by,omitempty"`

	// Fields map columns of the files. With OnlyFields, the others are left out.
	Fields     []Field `json:"fields,omitempty"`
	OnlyFields bool    `json:"only_fields,omitempty"`

	// SnakeCase turns a column such as "Order ID" into order_id, unless it is renamed.
	SnakeCase bool `json:"snake_case,omitempty"`

	// SchemaChanges says what becomes of a file whose columns or types are not the table's.
	// It is [Refuse] if it is empty.
	SchemaChanges SchemaChanges `json:"schema_changes,omitempty"`

	// MaxRejects is how many bad rows a file may have. They go to the table [Load.RejectsTable].
	MaxRejects int `json:"max_rejects,omitempty"`

	// ArchiveTo is a folder of the files' connection. Each file that is loaded is
	// moved to ArchiveTo/RUN/PATH, and one that then takes its name is new.
	ArchiveTo string `json:"archive_to,omitempty"`

	// AllowEmpty lets the folder be missing, all the files be gone, and [Replace] find no rows.
	AllowEmpty bool `json:"allow_empty,omitempty"`

	// Format and Options say how to read a file, as they do for a declared table.
	// They know a column by its name in the file.
	Format string `json:"format,omitempty"`
	formats.Options
}

// A Mode says what becomes of the rows of a file.
type Mode string

// The modes.
const (
	// Mirror replaces the rows of an updated file, and marks those of a deleted one.
	Mirror Mode = "mirror"

	// Append adds each delivery once. A file that only grew replaces its own rows.
	// With a key, only the first row of each is added.
	Append Mode = "append"

	// Replace makes the table the files as they are now, or else changes nothing.
	// With a key, it has the latest row of each.
	Replace Mode = "replace"

	// Upsert keeps the latest row of each key.
	Upsert Mode = "upsert"

	// History keeps each version of a key's row, with [ValidFromColumn] and its like.
	History Mode = "history"
)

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
// table, as long as no file has more than one of them. If only one of those says how to
// parse its values, that holds for every name that goes into the column.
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
type Duration time.Duration

// MarshalText spells d as [time.Duration] does.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText reads what [time.ParseDuration] does.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return connector.Errorf(connector.ErrInvalid, `%q is not a duration such as "30s"`, text)
	}
	*d = Duration(parsed)
	return nil
}
