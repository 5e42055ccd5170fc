package database

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/plans"
)

// A request is the common form of all effects on one table, before their table has been looked up.
type request struct {
	id, table, ifVersion string
	rows                 array.RecordReader
	change               change
	checkpoint           string
	alter                []effects.ColumnChange
	edits                []effects.RowEdit
	noSamples            bool
	pairsRows            bool // some of its rows may update the table's in place

	set         []effects.Assignment // of an UpdateRows
	condition   string               // says for people how the rows of an update or a delete were selected
	alterTable  effects.AlterTable   // if the change is AltersOnly
	ifExists    bool                 // of a DropTable
	onlyDeletes bool                 // the effect deletes every row, and stores none in their place

	namesLosses       bool // the plan lists cascades as losses, so the effect may replace all rows of a referenced table
	creates, replaces bool // the effect may create the table; it may also replace one that exists
	keeps, evolves    bool // an existing table keeps its columns; it may also gain columns
}

func requestOf(effect effects.Effect) (r request, err error) {
	switch e := effect.(type) {
	case effects.StoreRows:
		r = request{id: e.ID, table: e.Table, ifVersion: e.IfVersion, rows: e.Rows, change: change{Clear: true, Use: insertRows}}
	case effects.CreateTable:
		if e.Format != "" || len(e.Partition) > 0 {
			return r, connector.Errorf(connector.ErrUnsupported, "a table in a database cannot have a format or partitions; leave both out")
		}
		r = request{id: e.ID, table: e.Table, ifVersion: e.IfVersion, rows: e.Rows, creates: true, replaces: e.Replace}
		r.change = change{Clear: true, Use: insertRows, Key: slices.Clone(e.Key)}
	case effects.ReplaceRows:
		r = request{id: e.ID, table: e.Table, ifVersion: e.IfVersion, rows: e.Rows, checkpoint: e.Checkpoint, change: change{Clear: e.All, Checkpoint: len(e.Checkpoint)}}
		r.change.PrimaryKey = slices.Clone(e.PrimaryKey)
		r.alter, r.pairsRows, r.noSamples = e.Alter, len(e.Key)+len(e.Match) > 0, e.NoSamples
		if e.Rows != nil {
			keeps := !e.All || e.KeepColumns
			r.change.Use, r.creates, r.replaces, r.keeps, r.evolves = insertRows, true, true, keeps, e.Evolve && keeps
		}
		if err = effects.Validate(e); err == nil && e.Where != nil {
			r.change.Where = e.Where.String()
		}
		if err == nil {
			r.edits, r.change.Edits, r.change.Pairing = e.Edits, mapSlice(e.Edits, rowEditOf), pairingOf(e)
			r.namesLosses = true
		}
		return r, err
	case effects.AppendRows:
		r = request{id: e.ID, table: e.Table, ifVersion: e.IfVersion, rows: e.Rows, change: change{Use: insertRows}}
	case effects.UpsertRows:
		r = request{id: e.ID, table: e.Table, ifVersion: e.IfVersion, rows: e.Rows, change: change{Use: mergeRows}}
	case effects.DeleteRows:
		r = request{id: e.ID, table: e.Table, ifVersion: e.IfVersion, rows: e.Keys, condition: e.Condition, change: change{Use: deleteRows}}
		if e.Purge {
			return r, connector.Errorf(connector.ErrUnsupported, "a database cannot purge: its logs and free pages keep deleted rows")
		}
		switch {
		case e.Where != nil:
			r.change = change{Where: e.Where.String()}
		case e.All:
			r.change, r.namesLosses, r.onlyDeletes = change{Clear: true}, true, true
		case len(e.Match) > 0:
			r.change.Match = &matching{Columns: slices.Clone(e.Match)}
		}
	case effects.UpdateRows:
		r = request{id: e.ID, table: e.Table, ifVersion: e.IfVersion, rows: e.Rows, set: e.Set, condition: e.Condition, change: change{Use: assignRows}}
		if e.Where != nil {
			r.change.Where = e.Where.String()
		} else if e.Rows != nil {
			r.change.Match = &matching{Columns: slices.Clone(e.Match)}
		}
	case effects.AlterTable:
		r = request{id: e.ID, table: e.Table, ifVersion: e.IfVersion, alterTable: e, change: change{AltersOnly: true}}
	case effects.DropTable:
		r = request{id: e.ID, table: e.Table, ifVersion: e.IfVersion, ifExists: e.IfExists, namesLosses: true, onlyDeletes: true}
		r.change = change{Clear: true, Drops: true}
	case effects.Undo:
		return r, connector.Errorf(connector.ErrUnsupported, "a database cannot undo a plan, because Berth keeps no copy of the rows that it changes there; "+
			"preview the opposite change, or restore the table from a backup")
	default:
		return r, connector.Errorf(connector.ErrUnsupported, "a database does not take the effect %s", effect.Kind())
	}
	return r, effects.Validate(effect)
}

// resolve completes the change of a request, given the state of its table.
func (t target) resolve(ctx context.Context, s Session, r request, st tableState) (c change, err error) {
	d, old := s.Dialect(), st.table
	c = r.change
	c.Name, c.Version, c.Number = st.name, st.version, st.number+1
	if err := t.checkVersion(r, t.origin(d, st)); err != nil {
		return c, err
	}
	declaration, declared := t.declared(d, st.name)
	switch {
	case isInternalTable(st.name):
		return c, connector.Errorf(connector.ErrInvalid, "%q: names that start with _berth_ are reserved for Berth's own tables", r.table)
	case old == nil && r.ifExists:
		c.Clear = false
		return c, nil
	case old == nil && !r.creates && (!declared || r.rows == nil || c.Use == deleteRows || c.Use == assignRows):
		return c, t.noTable(ctx, s, r.table)
	case old != nil && r.creates && !r.replaces:
		return c, connector.Errorf(connector.ErrExists, "the table %q already exists; replace it, or append to it", r.table)
	case old != nil && old.ReadOnly != "":
		return c, connector.Errorf(connector.ErrUnsupported, "%q takes no effects: %s", r.table, old.ReadOnly)
	case old != nil && old.Cascades && c.Clear && !r.namesLosses:
		return c, connector.Errorf(connector.ErrUnsupported, "replacing the rows of %q would change the tables whose foreign keys cascade from it; upsert them", r.table)
	}
	switch {
	case c.AltersOnly:
		return c, c.resolveAlterTable(ctx, s, r.alterTable, old, declaration.Key)
	case c.isUpdateOrMatch():
		return c, c.resolveUpdateOrMatch(r, t.keyOf(d, old))
	}
	if c.Use == deleteRows {
		connector.NameValues(r.rows, t.keyOf(d, old))
	}
	if r.rows != nil {
		for _, f := range r.rows.Schema().Fields() {
			c.Given = append(c.Given, f.Name)
		}
	}
	if len(c.Key) == 0 {
		c.Key = declaration.Key
	}
	if old != nil && len(c.Key) == 0 && (!r.creates || r.keeps || hasAll(c.Given, old.Key)) {
		c.Key = old.Key
	}
	if err := c.resolvePrimaryKey(d, old, r.keeps); err != nil {
		return c, err
	}
	if old != nil && (!r.creates || r.keeps) {
		c.leaveKeyToTable(old)
	}
	if r.rows != nil && (old == nil || r.creates && !r.keeps) { // The rows define the columns.
		if err := plans.KeepKeysAsText(r.rows, slices.Concat(c.Key, c.joinKey()), nil); err != nil {
			return c, err
		}
	}
	switch {
	case len(c.Key) == 0 && (c.Use == mergeRows || c.Use == deleteRows):
		return c, connector.Errorf(connector.ErrInvalid, `%q has no primary key, and the connection declares no "key" for it`, r.table)
	case r.rows != nil && (len(c.Given) == 0 || !hasAll(c.Given, c.Key)):
		return c, connector.Errorf(connector.ErrInvalid, "the rows must have at least one column, and every column of the key %q", c.Key)
	case c.Use == deleteRows:
		c.Given = c.Key
	case old == nil:
		c.Use, c.Clear, c.Where, c.Edits = insertRows, false, "", nil
		if c.Define, err = t.newTableColumns(r); err == nil {
			err = checkSchema(ctx, s, st.name)
		}
	case r.creates && !r.keeps:
		c.Define, err = t.reshape(s, r, old, c.Key)
		c.KeepsTypes = c.Define != nil
	default:
		c.Alter, err = t.planAlter(ctx, s, r, c, old)
	}
	if err == nil {
		err = c.resolvePairing(ctx, s, old)
	}
	return c, err
}

// reshape returns the columns that replace those of a table, or nil if the table already has the right columns
// and key.
func (t target) reshape(s Session, r request, old *Table, key []string) (connector.Columns, error) {
	columns, err := t.columnsFor(r.rows.Schema())
	if err != nil {
		return nil, err
	}
	made, err := define(s, old.Name, columns, key)
	if err != nil || slices.EqualFunc(old.Columns, made.Columns, Column.servesAs) && slices.Equal(key, t.keyOf(s.Dialect(), old)) {
		return nil, err
	}
	return columns, nil
}

// checkVersion fails with a conflict if the table's version is not IfVersion, or if the effect's rows were read
// from an older version of this table.
func (t target) checkVersion(r request, now connector.Origin) error {
	versions := []string{r.ifVersion}
	if reader, ok := r.rows.(*connector.Reader); ok {
		for _, from := range reader.Origins() {
			if from.Resource == now.Resource && strings.HasSuffix(from.Version, "@"+t.databaseHash()) {
				versions = append(versions, from.Version)
			}
		}
	}
	for _, version := range versions {
		if version != "" && version != now.Version {
			return connector.Errorf(connector.ErrConflict, "%q has changed since it was read", r.table)
		}
	}
	return nil
}

func checkSchema(ctx context.Context, s Session, name Name) error {
	if s.Dialect().MakesSchemas {
		return nil
	}
	found, err := Text(ctx, s, "SELECT 1 FROM information_schema.schemata WHERE schema_name = "+QuoteText(name.Schema))
	if found == "" && err == nil {
		return connector.Errorf(connector.ErrNotFound, "the database has no schema %q that the user may use", name.Schema)
	}
	return err
}

func hasAll(names, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(names, name) })
}
