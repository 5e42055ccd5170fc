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

// A target is what the effect of a program acts on.
type target struct {
	syntax.Effect
	applier effects.Applier
	remotes []connector.Remote // the connection, if it is one

	// These describe a table as it was before any row was read, if it existed.
	key, columns []string
	version      string

	takesStructs bool // the effect writes rows to a table that can have structs and maps
}

func (t *target) onFiles() bool {
	switch t.Kind.(type) {
	case effects.WriteFile, effects.DeleteFile, effects.Move:
		return true
	}
	return false
}

// holds tells whether a URL leads into the target's connection.
func (t *target) holds(url string) bool { return connector.IsURL(url) && t.nameOf(url) != url }

// nameOf returns the path that a file has in the target's connection, if it has
// another than the one it was read by.
func (t *target) nameOf(file string) string {
	if t.remotes == nil {
		return strings.TrimPrefix(file, connector.LocalScheme)
	} else if !connector.IsURL(file) {
		return file
	}
	_, root, _ := connector.Locate(t.remotes, file) // Outside it, the URL stays as it is.
	return file[min(len(root), len(file)):]
}

func (p *Program) findTarget(ctx context.Context) (*target, error) {
	t := &target{Effect: *p.parsed.Effect}
	name, conn, err := p.connection(t.Connection)
	if err != nil {
		return nil, err
	}
	t.Connection = name
	if t.applier, _ = conn.(effects.Applier); t.applier == nil {
		return nil, connector.Errorf(connector.ErrUnsupported, "the connection %q can only be read", name)
	}
	if remote, ok := conn.(connector.Remote); ok {
		t.remotes = append(t.remotes, remote)
	}
	p.seen.nameOf = t.nameOf
	sources, err := conn.Sources(ctx)
	if err != nil {
		return nil, err
	}
	if t.onFiles() {
		return t, t.checkSource(sources, connector.Files)
	}
	run, err := p.begin(ctx, name, conn)
	if err != nil {
		return nil, err
	}
	if err := t.describe(ctx, run, sources); err != nil {
		return nil, err
	}
	switch t.Kind.(type) {
	case effects.StoreRows:
		t.takesStructs = effects.KeepsStructs(ctx, conn, effects.StoreRows{Table: t.Table})
	case effects.CreateTable:
		t.takesStructs = effects.KeepsStructs(ctx, conn, effects.CreateTable{Table: t.Table})
	case effects.AppendRows:
		t.takesStructs = effects.KeepsStructs(ctx, conn, effects.AppendRows{Table: t.Table})
	}
	return t, nil
}

// describe notes the table as it is. Whether it matters that the table cannot be
// read is for its effect to say, unless only its columns tell where values go.
func (t *target) describe(ctx context.Context, run connector.Run, sources []connector.Source) error {
	description, unread := run.Describe(ctx, connector.Scan{Source: t.Table})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// A database lists a table of its default schema without that.
	_, bare, _ := strings.Cut(t.Table, ".")
	name := t.Table
	if !lists(sources, name) && lists(sources, bare) && (unread != nil || description.Origin.Resource == bare) {
		name = bare
	}
	if err := t.checkSource(sources, name); err != nil {
		return err
	}
	_, appends := t.Kind.(effects.AppendRows)
	if appends && t.Columns == nil && !t.ByName && errors.Is(unread, connector.ErrUnsupported) {
		return fmt.Errorf("INSERT must list the columns of %s.%s, or go BY NAME: %w", t.Connection, t.Table, unread)
	} else if unread == nil {
		t.version = description.Origin.Version
		for _, f := range description.Schema.Fields() {
			t.columns = append(t.columns, f.Name)
		}
	}
	return nil
}

func lists(sources []connector.Source, name string) bool {
	return slices.ContainsFunc(sources, func(s connector.Source) bool { return s.Name == name })
}

// checkSource finds a name among sources, and refuses an effect that it does not take.
func (t *target) checkSource(sources []connector.Source, name string) error {
	if _, creates := t.Kind.(effects.CreateTable); creates {
		return nil
	}
	var names []string
	for _, s := range sources {
		if names = append(names, s.Name); s.Name != name {
			continue
		}
		_, deletes := t.Kind.(effects.DeleteRows)
		if t.key = s.Key; deletes && len(s.Key) == 0 {
			return connector.Errorf(connector.ErrInvalid, `EFFECT DELETE needs a key, and %s.%s declares no "key"`, t.Connection, name)
		}
		if !slices.Contains(s.Effects, t.Kind.Kind()) {
			return connector.Errorf(connector.ErrUnsupported, "%s.%s does not take the effect %s", t.Connection, name, t.Kind.Kind())
		}
		return nil
	}
	return connector.Errorf(connector.ErrNotFound, "the connection %q has no source %q%s", t.Connection, name, suggest.Hint(name, names))
}
