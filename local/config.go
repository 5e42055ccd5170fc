package local

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/local/internal/rowedit"
)

// A Config describes a connection. Its JSON keys are those of berth.json.
type Config struct {
	// Name is the name of the connection in content references. The default is "local".
	Name string `json:"-"`

	// Root is the folder that holds everything the connection can touch.
	Root string `json:"root"`

	// Tables declares the tables by name. Their files need not exist yet.
	Tables map[string]Table `json:"tables,omitempty"`

	// DefaultFormat is the format of the tables that effects create. The default is "parquet".
	DefaultFormat string `json:"default_format,omitempty"`

	// Version chooses how the version of a listed file is computed. "stat", the default, uses
	// its size and modification time. "content" uses its SHA-256 sum.
	Version string `json:"version,omitempty"`

	// MediaTypes maps extensions, such as ".log", to media types.
	MediaTypes map[string]string `json:"media_types,omitempty"`

	// Writable limits effects to the paths that match one of these globs. If it is nil, effects
	// may change any path under the root. An empty list makes the connection read-only.
	Writable []string `json:"writable,omitzero"`

	// Undo is how long a plan can be reversed with effects.Undo after it is applied. The files that the
	// plan has replaced or removed stay under .berth/ for that long. If it is zero, nothing is kept.
	Undo connector.Duration `json:"undo,omitzero"`

	// Log says how much of the log of outcomes is kept.
	Log effects.LogPolicy `json:"log,omitzero"`

	// Logger, unless it is nil, is told of previews, outcomes, recoveries, resolutions and discards.
	// It is never given the values of rows, or a secret.
	Logger *slog.Logger `json:"-"`

	// Remotes are the buckets and servers that URLs may lead into. The connection only reads
	// from them, and does not close them.
	Remotes []connector.Remote `json:"-"`
}

// A Table is a file, a folder or a glob under the root, and how to read it.
type Table struct {
	// Path is relative to the root, and separated by slashes. It may start with
	// local://, or be a URL within one of [Config.Remotes].
	Path string `json:"path"`

	// Format is "csv", "tsv", "jsonl", "json", "parquet", "xlsx", "iceberg" or a name given to
	// [formats.Register]. If it is empty, the format is found from the extension of Path, or
	// from the metadata that a table format keeps in that folder.
	Format string `json:"format,omitempty"`

	// Key names the columns that identify a row.
	Key []string `json:"key,omitempty"`

	// Snapshot, AsOf and Metadata are for time travel in a table format, such as Iceberg. They
	// choose a snapshot by its ID, by a time at which it was current, or by its metadata file.
	Snapshot int64     `json:"snapshot,omitempty"`
	AsOf     time.Time `json:"as_of,omitzero"`
	Metadata string    `json:"metadata,omitempty"`

	// Partition says how to partition a table that has a table format, when it is created or
	// replaced. For Iceberg, each term is a column, or year(c), month(c), day(c), hour(c),
	// bucket(n, c) or truncate(n, c).
	Partition []string `json:"partition,omitempty"`

	// IgnoreStoredTypes reads text files as if no effect had written them. Use it for a file
	// that was edited, and no longer fits the types that it was stored with.
	IgnoreStoredTypes bool `json:"ignore_stored_types,omitempty"`

	formats.Options
}

func init() { connector.Register("local", openSettings) }

func openSettings(s connector.Settings) (connector.Connector, error) {
	config := Config{Name: s.Name}
	if err := s.Decode(&config); err != nil {
		return nil, err
	}
	config.Root = s.Path(config.Root)
	conn, err := Open(config)
	if err != nil {
		return nil, fmt.Errorf("connections.%s: %w", s.Name, err)
	}
	return conn, nil
}

func (c Config) withDefaults() Config {
	c.Name = cmp.Or(c.Name, "local")
	c.DefaultFormat = cmp.Or(c.DefaultFormat, "parquet")
	c.Version = cmp.Or(c.Version, "stat")
	return c
}

// validate checks everything but the tables, which are checked as they are declared.
func (c Config) validate() error {
	if _, err := filescan.LookupFormat(c.DefaultFormat); err != nil {
		return fmt.Errorf("default_format: %w", err)
	}
	if c.Version != "stat" && c.Version != "content" {
		return connector.Errorf(connector.ErrInvalid, `version must be "stat" or "content", not %q`, c.Version)
	}
	if c.Undo < 0 {
		return connector.Errorf(connector.ErrInvalid, "undo must not be negative")
	}
	for _, glob := range c.Writable {
		if !doublestar.ValidatePattern(glob) {
			return connector.Errorf(connector.ErrInvalid, "writable: %q is not a valid glob", glob)
		}
	}
	return c.Log.Validate()
}

// Codec returns the format that reads and writes the table's file, and the options to give
// it. It fails with [connector.ErrUnsupported] if no registered format does.
func (t Table) Codec() (formats.Format, formats.Options, error) { return t.spec().Codec() }

// FormatOf returns the format that the extension of a path stands for, in any letter case, or
// "" if there is none. The extension of a text format may be followed by .gz or .zst.
func FormatOf(name string) string { return filescan.FormatOf(name) }

// spec returns the table as package filescan takes it.
func (t Table) spec() filescan.TableConfig { return filescan.TableConfig(t) }

// editSchema returns the schema against which effects are bound, when the table on disk has the given layout.
func (t Table) editSchema(layout formats.Layout) (rowedit.Schema, error) {
	return rowedit.NewSchema(layout, t.Path, t.Columns.Names(), t.Key)
}
