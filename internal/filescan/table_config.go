package filescan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
)

// A TableConfig is a path, and how to read it. The public table type of package local documents the
// fields. That type is converted to this one, so the two must have the same fields.
type TableConfig struct {
	Path      string    `json:"path"`
	Format    string    `json:"format"`
	Key       []string  `json:"key"`
	Snapshot  int64     `json:"snapshot"`
	AsOf      time.Time `json:"as_of"`
	Metadata  string    `json:"metadata"`
	Partition []string  `json:"partition"`

	IgnoreStoredTypes bool `json:"ignore_stored_types"`

	formats.Options
}

// tableFromScan returns the undeclared table that scan.Path and scan.Options describe.
func tableFromScan(scan connector.Scan) (TableConfig, error) {
	table := TableConfig{Path: scan.Path}
	if scan.Options == nil {
		return table, nil
	}
	if err := (connector.Settings{JSON: scan.Options}).Decode(&table); err != nil {
		return TableConfig{}, err
	}
	if table.Path != scan.Path {
		return TableConfig{}, connector.Errorf(connector.ErrInvalid, `the Options of a scan cannot have a "path"`)
	}
	return table, cmp.Or(table.Validate(), table.CheckOptions())
}

// Validate checks the table's settings without looking at its files. A problem with a file is
// reported when the table is read.
func (t TableConfig) Validate() error {
	if t.Path == "" {
		return connector.Errorf(connector.ErrInvalid, `a table needs a "path"`)
	}
	if t.Format != "" {
		if _, err := LookupFormat(t.Format); err != nil {
			return err
		}
	}
	for i, column := range t.Key {
		if column == "" || slices.Contains(t.Key[:i], column) {
			return connector.Errorf(connector.ErrInvalid, "the key %q has an empty or repeated column", t.Key)
		}
	}
	for _, column := range t.Columns {
		if err := column.Type.Validate(); err != nil {
			return fmt.Errorf("column %q: %w", column.Name, err)
		}
	}
	return nil
}
