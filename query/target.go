package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/arrowutil/inferred"
	"github.com/berthdata/berth/internal/filescan"
	"github.com/berthdata/berth/internal/plans"
	"github.com/berthdata/berth/internal/text/suggest"
	"github.com/berthdata/berth/query/internal/syntax"
)

// A target is the table, or the connection's files, that a statement changes.
type target struct {
	syntax.Effect
	position syntax.Position

	conn    connector.Connector
	applier effects.Applier    // conn, as it is written to
	remotes []connector.Remote // the connection alone, as connector.Locate takes it; nil unless it is a bucket or a server

	// These describe a table as the statement finds it. They are empty if it does not exist.
	key          []string
	tableColumns []string

	// These describe the table as it was before the program.
	listed  *connector.Source // nil if the connection does not list the table
	version string

	columnTypes       connector.Columns // of the stored table, with JSON in place of structs
	inferredFractions []string          // the columns that are only inferred to hold fractions

	traits       effects.TableTraits // found only if the statement or its program needs them
	keepsStructs bool                // the effect writes rows to a table that can hold structs and maps
	fileVersions *fileVersions       // nil unless the effect acts on files
}

// pinTarget finds the connection of a statement's effect, checks that it supports the effect, and
// records the current version of the table.
func pinTarget(ctx context.Context, s *session, parsed *syntax.Statement) (*target, error) {
	name, conn, err := s.runs.connection(parsed.Effect.Connection)
	if file := parsed.Effect.Connection + "." + parsed.Effect.Table; err != nil && filescan.FormatOf(file) != "" {
		return nil, fmt.Errorf("%w; to name a file, put it in quotes, as in %s", err, syntax.QuoteString(file))
	} else if err != nil {
		return nil, err
	}
	applier, canWrite := conn.(effects.Applier)
	if !canWrite {
		return nil, connector.Errorf(connector.ErrUnsupported, "the connection %q can only be read", name)
	}
	t := &target{Effect: *parsed.Effect, position: parsed.Position, conn: conn, applier: applier}
	t.Connection = name
	if remote, ok := conn.(connector.Remote); ok {
		t.remotes = []connector.Remote{remote}
	}
	sources, err := s.writeTo(ctx, t)
	if err != nil {
		return nil, err
	}
	if t.actsOnFiles() {
		t.fileVersions = s.fileVersions
		t.findSource(sources, connector.Files)
		return t, t.checkListed(sources, connector.Files)
	}
	return t, t.pinTable(ctx, s, sources)
}

// pinTable is the part of [pinTarget] for a table.
func (t *target) pinTable(ctx context.Context, s *session, sources []connector.Source) error {
	run, err := s.runs.begin(ctx, t.Connection, t.conn)
	if err != nil {
		return err
	}
	describeErr := t.describeTable(ctx, run, sources)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var pending *tableState
	if t.Change != nil || t.OnConflict != nil || !t.position.IsAlone || t.mayLackKey() {
		if t.traits, err = s.traitsOf(ctx, t.Connection, t.conn, t.Table); err != nil {
			return err
		}
		if pending, err = s.history.stateForWrite(t); err != nil {
			return err
		}
	}
	switch t.Kind.(type) {
	case effects.StoreRows, effects.CreateTable:
		t.keepsStructs = effects.KeepsStructs(ctx, t.conn, t.rowsEffect("", nil))
	case effects.AppendRows, effects.UpdateRows:
		t.keepsStructs = effects.KeepsStructs(ctx, t.conn, effects.AppendRows{Table: t.Table})
	}
	if pending != nil {
		return t.adopt(ctx, pending, sources)
	}
	if _, isCreate := t.Kind.(effects.CreateTable); isCreate || t.listed == nil && t.mayBeMissing() {
		return nil
	}
	if err := t.checkListed(sources, t.Table); err != nil {
		return err
	}
	// A table that cannot be read is not an error here, because the effect may create or replace it. The
	// exception is an INSERT by position, which needs the table's columns to know where each value goes.
	_, isInsert := t.Kind.(effects.AppendRows)
	isByPosition := t.InsertColumns == nil && !t.InsertByName
	if isInsert && isByPosition && errors.Is(describeErr, connector.ErrUnsupported) {
		return fmt.Errorf("INSERT must list the columns of %s, or use BY NAME: %w", t, describeErr)
	}
	return nil
}

// adopt describes the table as earlier statements leave it.
func (t *target) adopt(ctx context.Context, pending *tableState, sources []connector.Source) error {
	t.key, t.tableColumns, t.columnTypes = pending.key, nil, nil
	if pending.exists() {
		t.tableColumns = pending.columns.Names()
	}
	if _, isCreate := t.Kind.(effects.CreateTable); isCreate {
		t.key = nil
		return nil
	}
	_, isDrop := t.Kind.(effects.DropTable)
	switch {
	case pending.isDropped && t.mayBeMissing(), isDrop && !pending.isDropped:
		return nil
	case pending.unknownColumns != nil:
		return pending.unknownColumns
	case hasNested(pending.columns):
		t.keepsStructs = t.keepsStructs || effects.KeepsStructs(ctx, t.conn, effects.CreateTable{Table: t.Table})
	}
	if t.listed != nil {
		return t.checkListed(sources, t.Table)
	}
	return t.checkKey()
}

// mayLackKey reports whether the statement may give rows without the table's key, which a database can fill in.
func (t *target) mayLackKey() bool {
	_, isStore := t.Kind.(effects.StoreRows)
	isUnlisted := func(name string) bool { return t.InsertColumns != nil && indexFold(t.InsertColumns, name) < 0 }
	return len(t.key) > 0 && (isStore || t.InsertByName) || slices.ContainsFunc(t.key, isUnlisted)
}

// mayBeMissing reports whether the statement has IF EXISTS.
func (t *target) mayBeMissing() bool {
	drop, isDrop := t.Kind.(effects.DropTable)
	return isDrop && drop.IfExists || t.Alteration != nil && t.Alteration.IfTableExists
}

// String names the table in messages.
func (t *target) String() string { return t.Connection + "." + t.Table }

// explain returns the line of [Program.Explain] for an effect on the target.
func (t *target) explain(kind effects.Effect) string {
	return fmt.Sprintf("\neffect: %s on %s\n", kind.Kind(), t)
}

func (t *target) actsOnFiles() bool {
	switch t.Kind.(type) {
	case effects.WriteFile, effects.DeleteFile, effects.Move:
		return true
	}
	return false
}

// rowsEffect returns the effect that writes rows to the table, or deletes the rows that have their keys.
func (t *target) rowsEffect(id string, rows array.RecordReader) effects.Effect {
	switch kind := t.Kind.(type) {
	case effects.StoreRows:
		return effects.StoreRows{ID: id, Table: t.Table, Rows: rows, IfVersion: t.version}
	case effects.CreateTable:
		return effects.CreateTable{ID: id, Table: t.Table, Rows: rows, Replace: kind.Replace, IfVersion: t.version}
	case effects.AppendRows:
		return effects.AppendRows{ID: id, Table: t.Table, Rows: rows, IfVersion: t.version}
	default:
		return effects.DeleteRows{ID: id, Table: t.Table, Keys: rows, IfVersion: t.version}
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

// describeTable records the stored table's key, columns and version, as far as it has them. It
// returns the reason why the table cannot be read, if there is one.
func (t *target) describeTable(ctx context.Context, run connector.Run, sources []connector.Source) error {
	description, err := run.Describe(ctx, connector.Scan{Source: t.Table})
	t.findSource(sources, t.Table)
	// A database lists the tables of its default schema without the name of the schema.
	_, unqualified, _ := strings.Cut(t.Table, ".")
	if mayBeInDefaultSchema := err != nil || description.Origin.Resource == unqualified; t.listed == nil && mayBeInDefaultSchema {
		t.findSource(sources, unqualified)
	}
	if _, isCreate := t.Kind.(effects.CreateTable); isCreate {
		t.key = nil // The new rows need not have the key of the table that they replace.
	}
	if errors.Is(err, connector.ErrUnsupported) { // It has a column of an unsupported type, and a version all the same.
		withoutColumns, _ := run.Describe(ctx, connector.Scan{Source: t.Table, Columns: []string{}})
		t.version = withoutColumns.Origin.Version
	}
	if err != nil {
		return err
	}
	t.version = description.Origin.Version
	t.columnTypes, _ = connector.ColumnsOf(description.Schema) // They are needed only for advice.
	marks := inferred.Columns(description.Schema)
	for _, field := range description.Schema.Fields() {
		t.tableColumns = append(t.tableColumns, field.Name)
		if columnType, _ := connector.TypeOf(field.Type); marks[field.Name].Lossy && plans.HasFraction(columnType) {
			t.inferredFractions = append(t.inferredFractions, field.Name)
		}
	}
	return nil
}

// noteTextAsNumber adds a note if a column that is given text is only inferred to hold fractions.
func (t *target) noteTextAsNumber(report *scanReport, column string) {
	if slices.Contains(t.inferredFractions, column) {
		report.addNotes([]string{fmt.Sprintf("column %q of %s is inferred to hold numbers, so text such as '1.30' is stored as the number 1.3; "+
			"to keep the text, declare the column as a string", column, t)})
	}
}

// noteInsertedText calls noteTextAsNumber for each string column of an INSERT's rows, whose schema may be nil.
func (t *target) noteInsertedText(report *scanReport, rows *arrow.Schema) {
	if _, isInsert := t.Kind.(effects.AppendRows); !isInsert || rows == nil {
		return
	}
	for _, field := range rows.Fields() {
		if field.Type.ID() == arrow.STRING {
			t.noteTextAsNumber(report, field.Name)
		}
	}
}

// findSource records the source of a name, with its key, if the connection lists one.
func (t *target) findSource(sources []connector.Source, name string) {
	if i := slices.IndexFunc(sources, func(s connector.Source) bool { return s.Name == name }); i >= 0 {
		t.listed, t.key = &sources[i], sources[i].Key
	}
}

// checkListed fails unless the connection lists the source of a name, and that source supports the effect.
func (t *target) checkListed(sources []connector.Source, name string) error {
	if t.listed != nil {
		return cmp.Or(t.checkKey(), t.checkTakes(t.Kind))
	}
	var names []string
	for _, s := range sources {
		names = append(names, s.Name)
	}
	return connector.Errorf(connector.ErrNotFound, "the connection %q has no source %q%s", t.Connection, name, suggest.Hint(name, names))
}

// checkTakes refuses a kind of effect that the source does not list. Only Preview can judge a table
// that an earlier statement creates.
func (t *target) checkTakes(kind effects.Effect) error {
	if t.listed != nil && !slices.Contains(t.listed.Effects, kind.Kind()) {
		return connector.Errorf(connector.ErrUnsupported, "%s.%s does not take the effect %s", t.Connection, t.listed.Name, kind.Kind())
	}
	return nil
}

// checkKey refuses a statement that needs a key, if the table has none.
func (t *target) checkKey() error {
	_, isDelete := t.Kind.(effects.DeleteRows)
	switch {
	case len(t.key) > 0:
	case isDelete && t.Change == nil:
		return connector.Errorf(connector.ErrInvalid, `EFFECT DELETE needs a key, and %s declares no "key"`, t)
	case t.OnConflict != nil && (t.OnConflict.Key == nil || len(t.traits.UniqueKeys) == 0):
		return connector.Errorf(connector.ErrInvalid, `ON CONFLICT, OR REPLACE and OR IGNORE need a key, and %s declares no "key"`, t)
	}
	return nil
}
