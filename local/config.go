package local

import (
	"fmt"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/internal/filescan"
)

// A Config describes a connection. Its JSON keys are those of berth.json.
type Config struct {
	// Name is what content references call the connection; "local" if it is empty.
	Name string `json:"-"`

	// Root is the folder that holds everything the connection can touch.
	Root string `json:"root"`

	// Tables are the sources that have names. Their files need not exist yet.
	Tables map[string]Table `json:"tables,omitempty"`

	// DefaultFormat is the format of created tables; "parquet" if it is empty.
	DefaultFormat string `json:"default_format,omitempty"`

	// Version is what the version of a listed file stands for: "stat", its size and
	// modification time, which is the default, or "content", its SHA-256 sum.
	Version string `json:"version,omitempty"`

	// MediaTypes maps extensions, such as ".log", to media types.
	MediaTypes map[string]string `json:"media_types,omitempty"`

	// Writable, unless it is nil, are globs that narrow where effects may act.
	Writable []string `json:"writable,omitzero"`

	// Remotes are the buckets and servers that URLs may lead into. They are read
	// through, and never changed or closed.
	Remotes []connector.Remote `json:"-"`
}

// A Table is a file, a folder or a glob under the root, and how to read it.
type Table struct {
	// Path is relative to the root, and separated by slashes. It may start with
	// local://, or be a URL within one of [Config.Remotes].
	Path string `json:"path"`

	// Format is "csv", "tsv", "jsonl", "json", "parquet", "xlsx", "iceberg" or a name given to
	// [formats.Register]. If it is empty, the extension of Path tells, or the Iceberg metadata in its folder.
	Format string `json:"format,omitempty"`

	// Key names the columns that identify a row.
	Key []string `json:"key,omitempty"`

	// Snapshot, AsOf and Metadata read the past of an Iceberg table: the snapshot
	// with an ID, the one that was current at a time, or the metadata file of a name.
	Snapshot int64     `json:"snapshot,omitempty"`
	AsOf     time.Time `json:"as_of,omitzero"`
	Metadata string    `json:"metadata,omitempty"`

	// Partition divides an Iceberg table that is created or replaced. A term is a
	// column, or year(c), month(c), day(c), hour(c), bucket(n, c) or truncate(n, c).
	Partition []string `json:"partition,omitempty"`

	// IgnoreStoredTypes reads text files as if no effect had written them. It is the way
	// out for a file that was edited so that it no longer fits the types it was stored with.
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

// validate checks all but the tables.
func (c Config) validate() error {
	if _, err := filescan.FormatNamed(c.DefaultFormat); err != nil {
		return fmt.Errorf("default_format: %w", err)
	}
	if c.Version != "stat" && c.Version != "content" {
		return connector.Errorf(connector.ErrInvalid, `version must be "stat" or "content", not %q`, c.Version)
	}
	for _, glob := range c.Writable {
		if !doublestar.ValidatePattern(glob) {
			return connector.Errorf(connector.ErrInvalid, "writable: %q is not a valid glob", glob)
		}
	}
	return nil
}

// Codec returns what reads and writes the table's file, and the options to give
// it. It fails with [connector.ErrUnsupported] if there is nothing that does.
func (t Table) Codec() (formats.Format, formats.Options, error) { return t.entry().Codec() }

// FormatOf returns the format that the extension of a path stands for, in any
// letter case, or "" if there is none. That of a text format may be followed by
// .gz or .zst.
func FormatOf(name string) string { return filescan.FormatOf(name) }

func (t Table) entry() filescan.Table { return filescan.Table(t) }
