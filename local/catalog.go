package local

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/text/suggest"
	"github.com/berthdata/berth/journal"
	"github.com/berthdata/berth/local/internal/disk"
)

// A catalog maps names to tables. It is safe for concurrent use.
//
// A configured table comes from [Config.Tables] or [Conn.Declare], and is kept in memory.
// A created table was made by an effect. Its declaration is kept in the journal, as the
// [journal.Metadata] of its file. So the declaration appears atomically with that file, and every process sees it.
// A configured table hides a created one of the same name.
type catalog struct {
	root    *rootDir
	journal *journal.Journal

	mu         sync.Mutex
	configured map[string]Table
}

// declarationPrefix and the name of a created table make up the name of the [journal.Metadata] that declares it.
const declarationPrefix = "table:"

func (c *catalog) declare(name string, table Table) error {
	if err := filescan.CheckDeclaration(name, table.spec()); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, taken := c.configured[name]; taken {
		return connector.Errorf(connector.ErrExists, "the table %q is already declared", name)
	}
	c.configured[name] = table
	return nil
}

// lookup returns the table of a name, with its format detected, or fails with [connector.ErrNotFound].
func (c *catalog) lookup(ctx context.Context, name string) (Table, error) {
	if table, ok := c.findConfigured(name); ok {
		detected := c.root.detectFormat(ctx, table)
		if detected.Format != table.Format { // The options could not be checked against this format before.
			return detected, detected.spec().CheckOptions()
		}
		return detected, nil
	}
	if table, ok, err := c.findCreated(ctx, name); ok || err != nil {
		return table, err
	}
	tables, _ := c.all(ctx) // The tables are needed only for the hint, so an error does not matter.
	knownNames := append(slices.Sorted(maps.Keys(tables)), connector.Files, connector.Contents)
	return Table{}, connector.Errorf(connector.ErrNotFound, "no table %q is declared%s", name, suggest.Hint(name, knownNames))
}

// lookupForWrite is [catalog.lookup] for the table of an effect. It refuses a table at a URL.
func (c *catalog) lookupForWrite(ctx context.Context, name string) (Table, error) {
	table, err := c.lookup(ctx, name)
	if err == nil && connector.IsURL(table.Path) {
		err = disk.ErrURL
	}
	return table, err
}

// lookupForLoad returns the table that a load writes to, which must have a table format. If no
// table has the name, it returns the table that the load would create, and isDeclared is false.
func (c *catalog) lookupForLoad(ctx context.Context, name string) (table Table, isDeclared bool, err error) {
	table, isDeclared = c.findConfigured(name)
	if !isDeclared {
		if table, isDeclared, err = c.findCreated(ctx, name); err != nil {
			return table, isDeclared, err
		}
	}
	if !isDeclared {
		table, err = newTable(name, defaultTableFormat)
		return table, false, err
	}
	if connector.IsURL(table.Path) {
		return table, true, disk.ErrURL
	}
	table = c.root.detectFormat(ctx, table)
	if !table.spec().HasSnapshots() {
		err = connector.Errorf(connector.ErrUnsupported, "%s is not %s, and so cannot %s",
			table.Path, filescan.TableNoun(filescan.TableFormats()...), keepCheckpoint)
	}
	return table, true, err
}

func (c *catalog) findConfigured(name string) (Table, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	table, ok := c.configured[name]
	return table, ok
}

// findCreated returns the declaration of a created table. Such a table exists until it is dropped, and
// only while there is a file at its path.
func (c *catalog) findCreated(ctx context.Context, name string) (table Table, exists bool, err error) {
	data, err := c.journal.LatestMetadata(ctx, declarationPrefix+name)
	if data == nil {
		return Table{}, false, err
	}
	if err := json.Unmarshal(data, &table); err != nil {
		return Table{}, false, &connector.ParseError{File: name, Reason: "the declaration of this table is damaged: " + err.Error()}
	}
	if _, err := c.root.fs.Lstat(table.Path); errors.Is(err, fs.ErrNotExist) {
		return Table{}, false, nil
	}
	return table, true, nil // Any other problem with the file is reported when it is read.
}

// allConfigured returns a copy of the configured tables.
func (c *catalog) allConfigured() map[string]Table {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.configured)
}

// createdNames returns every name that a created table may have. Some of those tables may not
// exist. A user who may not read the journal gets no names, and can still read the other tables.
func (c *catalog) createdNames() (names []string) {
	metadataNames, _ := c.journal.MetadataNames()
	for _, metadataName := range metadataNames {
		if name, ok := strings.CutPrefix(metadataName, declarationPrefix); ok {
			names = append(names, name)
		}
	}
	return names
}

// all returns the configured tables, and the created ones that they do not hide.
func (c *catalog) all(ctx context.Context) (map[string]Table, error) {
	tables := c.allConfigured()
	for _, name := range c.createdNames() {
		if _, hidden := tables[name]; hidden {
			continue
		}
		table, exists, err := c.findCreated(ctx, name)
		if err != nil {
			return tables, err
		}
		if exists {
			tables[name] = table
		}
	}
	return tables, nil
}

// endOfDeclaration returns the metadata that makes a created table undeclared, whatever later appears at its path.
func endOfDeclaration(name string) journal.Metadata {
	return journal.Metadata{Name: declarationPrefix + name}
}

// declarationOf returns the metadata that declares a created table. The item that writes the table
// must publish that metadata, whose name must then be given to [journal.PlanBuilder.AddMetadataName].
func declarationOf(name string, table Table) (journal.Metadata, error) {
	data, err := json.Marshal(table)
	return journal.Metadata{Name: declarationPrefix + name, Data: data}, cmp.Or(table.spec().Validate(), err)
}

const maxTableNameBytes = 100

var (
	validTableName    = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_-]*$`)
	windowsDeviceName = regexp.MustCompile(`(?i)^(con|prn|aux|nul|com\d|lpt\d)$`)
)

// newTable returns the declaration for a table that an effect creates, directly in the root.
// Its name becomes that of its file, and so must be one that every file system accepts.
func newTable(name, formatName string) (Table, error) {
	switch {
	case filescan.IsListing(name):
		return Table{}, connector.Errorf(connector.ErrExists, "that is the name of a listing of files; choose another name")
	case !validTableName.MatchString(name) || len(name) > maxTableNameBytes || windowsDeviceName.MatchString(name):
		return Table{}, connector.Errorf(connector.ErrInvalid,
			"its name is also that of its file, so it must have only letters, digits, _ and -, be at most %d bytes long, and not be the name of a device such as con",
			maxTableNameBytes)
	}
	format, err := filescan.LookupFormat(formatName)
	table := Table{Path: name, Format: format.Name}
	if len(format.Extensions) > 0 {
		table.Path += format.Extensions[0]
	}
	return table, err
}
