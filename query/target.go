package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/text/suggest"
	"github.com/berthdata/berth/query/internal/syntax"
)

// A target is the table, or the connection's files, that a program's effect changes.
type target struct {
	syntax.Effect
	applier effects.Applier
	remotes []connector.Remote // the connection alone, as connector.Locate takes it; nil unless it is a bucket or a server

	// These describe a table as it was before any row was read. They are empty if it did not exist.
	key          []string
	tableColumns []string
	version      string

	keepsStructs bool          // the effect writes rows to a table that can hold structs and maps
	fileVersions *fileVersions // nil unless the effect acts on files
}

// pinTarget finds the connection of an effect, checks that it supports the effect, and
// records the current version of the table.
func pinTarget(ctx context.Context, runs *runSet, effect syntax.Effect) (*target, error) {
	name, conn, err := runs.connection(effect.Connection)
	if err != nil {
		return nil, err
	}
	applier, canWrite := conn.(effects.Applier)
	if !canWrite {
		return nil, connector.Errorf(connector.ErrUnsupported, "the connection %q can only be read", name)
	}
	t := &target{Effect: effect, applier: applier}
	t.Connection = name
	if remote, ok := conn.(connector.Remote); ok {
		t.remotes = []connector.Remote{remote}
	}
	sources, err := conn.Sources(ctx)
	if err != nil {
		return nil, err
	}
	if t.actsOnFiles() {
		t.fileVersions = &fileVersions{targetPath: t.pathOf, byPath: map[string]string{}}
		return t, t.findSource(sources, connector.Files)
	}
	run, err := runs.begin(ctx, name, conn)
	if err != nil {
		return nil, err
	}
	if err := t.describeTable(ctx, run, sources); err != nil {
		return nil, err
	}
	switch t.Kind.(type) {
	case effects.StoreRows:
		t.keepsStructs = effects.KeepsStructs(ctx, conn, effects.StoreRows{Table: t.Table})
	case effects.CreateTable:
		t.keepsStructs = effects.KeepsStructs(ctx, conn, effects.CreateTable{Table: t.Table})
	case effects.AppendRows:
		t.keepsStructs = effects.KeepsStructs(ctx, conn, effects.AppendRows{Table: t.Table})
	}
	return t, nil
}

func (t *target) actsOnFiles() bool {
	switch t.Kind.(type) {
	case effects.WriteFile, effects.DeleteFile, effects.Move:
		return true
	}
	return false
}

// tableEffect returns the effect that writes or deletes rows. The target must be a table.
func (t *target) tableEffect(rows *connector.Reader) effects.Effect {
	switch kind := t.Kind.(type) {
	case effects.StoreRows:
		return effects.StoreRows{Table: t.Table, Rows: rows, IfVersion: t.version}
	case effects.CreateTable:
		return effects.CreateTable{Table: t.Table, Rows: rows, Replace: kind.Replace, IfVersion: t.version}
	case effects.AppendRows:
		return effects.AppendRows{Table: t.Table, Rows: rows, IfVersion: t.version}
	default:
		return effects.DeleteRows{Table: t.Table, Keys: rows, IfVersion: t.version}
	}
}

// containsURL reports whether url is a URL inside the target's connection.
func (t *target) containsURL(url string) bool { return connector.IsURL(url) && t.pathOf(url) != url }

// pathOf converts a URL inside the target's connection to a path within that
// connection. It returns any other path or URL unchanged.
func (t *target) pathOf(file string) string {
	if t.remotes == nil {
		return strings.TrimPrefix(file, connector.LocalScheme)
	}
	if !connector.IsURL(file) {
		return file
	}
	_, root, _ := connector.Locate(t.remotes, file) // The root is empty if the URL points elsewhere.
	return file[min(len(root), len(file)):]
}

// describeTable records the table's key, columns and version. A table that cannot be read
// is not an error here, because the effect may create or replace it. The exception is an
// INSERT by position, which needs the table's columns to know where each value goes.
func (t *target) describeTable(ctx context.Context, run connector.Run, sources []connector.Source) error {
	description, describeErr := run.Describe(ctx, connector.Scan{Source: t.Table})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// A database lists the tables of its default schema without the name of the schema.
	listedName := t.Table
	_, unqualified, _ := strings.Cut(t.Table, ".")
	mayBeInDefaultSchema := describeErr != nil || description.Origin.Resource == unqualified
	if indexOfSource(sources, t.Table) < 0 && indexOfSource(sources, unqualified) >= 0 && mayBeInDefaultSchema {
		listedName = unqualified
	}
	if err := t.findSource(sources, listedName); err != nil {
		return err
	}
	if describeErr != nil {
		_, isInsert := t.Kind.(effects.AppendRows)
		isByPosition := t.InsertColumns == nil && !t.InsertByName
		if isInsert && isByPosition && errors.Is(describeErr, connector.ErrUnsupported) {
			return fmt.Errorf("INSERT must list the columns of %s.%s, or use BY NAME: %w", t.Connection, t.Table, describeErr)
		}
		return nil
	}
	t.version = description.Origin.Version
	for _, field := range description.Schema.Fields() {
		t.tableColumns = append(t.tableColumns, field.Name)
	}
	return nil
}

func indexOfSource(sources []connector.Source, name string) int {
	return slices.IndexFunc(sources, func(s connector.Source) bool { return s.Name == name })
}

// findSource looks up a source of the connection, records its key, and checks that it
// supports the effect. CREATE TABLE needs no existing source.
func (t *target) findSource(sources []connector.Source, name string) error {
	if _, isCreate := t.Kind.(effects.CreateTable); isCreate {
		return nil
	}
	i := indexOfSource(sources, name)
	if i < 0 {
		var names []string
		for _, s := range sources {
			names = append(names, s.Name)
		}
		return connector.Errorf(connector.ErrNotFound, "the connection %q has no source %q%s", t.Connection, name, suggest.Hint(name, names))
	}
	t.key = sources[i].Key
	if _, isDelete := t.Kind.(effects.DeleteRows); isDelete && len(t.key) == 0 {
		return connector.Errorf(connector.ErrInvalid, `EFFECT DELETE needs a key, and %s.%s declares no "key"`, t.Connection, name)
	}
	if !slices.Contains(sources[i].Effects, t.Kind.Kind()) {
		return connector.Errorf(connector.ErrUnsupported, "%s.%s does not take the effect %s", t.Connection, name, t.Kind.Kind())
	}
	return nil
}
