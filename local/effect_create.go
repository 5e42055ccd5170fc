package local

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/journal"
)

const longestName = 100

var (
	tableName  = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_-]*$`)
	deviceName = regexp.MustCompile(`(?i)^(con|prn|aux|nul|com\d|lpt\d)$`) // on Windows
)

func (p *preview) createTable(ctx context.Context, e effects.CreateTable) error {
	table, configured := p.configured(e.Table)
	exists := configured
	var err error
	if !configured {
		if table, exists, err = p.created(ctx, e.Table); err != nil {
			return err
		}
	}
	if err := underRoot(&table.Path); err != nil {
		return err
	} else if exists {
		table = p.recognize(ctx, table)
	}
	format, _ := table.entry().FileFormat() // A table with no format fails when it is written.
	switch {
	case !exists:
		table, err = newTable(e.Table, cmp.Or(e.Format, p.config.DefaultFormat))
	case !e.Replace:
		err = connector.Errorf(connector.ErrExists, "a table of this name exists or is configured, and replacing it was not asked for")
	case e.Format != "" && !strings.EqualFold(e.Format, format.Name):
		err = connector.Errorf(connector.ErrInvalid, "it is replaced in place, at %s, so its format stays %s", table.Path, format.Name)
	case configured && len(e.Key) > 0 && !slices.Equal(e.Key, table.Key):
		err = connector.Errorf(connector.ErrInvalid, "its key is configured as %q", table.Key)
	}
	if err != nil {
		return err
	}
	if len(e.Partition) > 0 && !table.entry().HasSnapshots() {
		return connector.Errorf(connector.ErrUnsupported, "a table that is one file has no partitions")
	} else if len(e.Partition) > 0 || !configured {
		table.Partition = e.Partition
	}
	item := &effects.Item{ID: e.ID, Kind: e.Kind(), Table: e.Table, Key: slices.Clone(table.Key)}
	cond := journal.Condition{Overwrite: e.Replace, Versions: []string{e.IfVersion}}
	if configured {
		return p.putRows(ctx, item, table, e.Rows, cond)
	}
	if len(table.Key) > 0 && !slices.Equal(table.Key, e.Key) {
		item.Notes = append(item.Notes, fmt.Sprintf("the table loses its key %q", table.Key))
	}
	item.Key, table.Key = slices.Clone(e.Key), e.Key
	declaration, err := declarationOf(e.Table, table)
	if err != nil {
		return err
	}
	if err := p.putRows(ctx, item, table, e.Rows, cond, declaration); err != nil {
		return err
	}
	return p.draft.List(declaration.Name)
}

// newTable declares a table in the root, under a name that any file system takes.
func newTable(name, formatName string) (Table, error) {
	switch {
	case name == connector.Files || name == connector.Contents:
		return Table{}, connector.Errorf(connector.ErrExists, "that is the name of a listing")
	case !tableName.MatchString(name) || len(name) > longestName || deviceName.MatchString(name):
		return Table{}, connector.Errorf(connector.ErrInvalid,
			"its name must suit a file: letters, digits, _ and -, in at most %d bytes, and not the name of a device", longestName)
	}
	format, err := filescan.FormatNamed(formatName)
	table := Table{Path: name, Format: format.Name}
	if len(format.Extensions) > 0 {
		table.Path += format.Extensions[0]
	}
	return table, err
}
