package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
)

// An alterPlan has the statements that carry out an alteration.
//
// PostgreSQL can add a column only at the end of a table. So when a table is replaced, every column from the
// first one that is new or out of order has to be moved. A moved column is dropped and added again, with its
// attributes and with the indexes and constraints that use it.
type alterPlan struct {
	*database.Alteration
	table string // the table's name as SQL
	moved []string

	detach  []string // statements that run first, and drop the objects that would block the alteration
	clauses []string // the clauses of the ALTER TABLE
	attach  []string // statements that run before the rows are written
	finish  []string // statements that run after the rows are written
	losses  []string
}

// beforeRows returns the statements that run before the rows are written.
func (p *alterPlan) beforeRows() []string {
	statements := slices.Clone(p.detach)
	if len(p.clauses) > 0 {
		statements = append(statements, "ALTER TABLE "+p.table+" "+strings.Join(p.clauses, ", "))
	}
	return slices.Concat(statements, p.attach, database.RenameStatements(p.table, p.Renames))
}

func (s *session) CheckAlter(ctx context.Context, a *database.Alteration) ([]string, error) {
	plan, err := alterer{s.conn}.planAlter(ctx, a)
	return plan.losses, err
}

func (s *session) Alter(ctx context.Context, a *database.Alteration) error {
	if err := a.CheckValues(ctx, s); err != nil {
		return err
	}
	if err := a.Recheck(); err != nil {
		return err
	}
	plan, err := alterer{s.conn}.planAlter(ctx, a)
	if err != nil {
		return err
	}
	if a.Replaces {
		if err := (alterer{s.conn}).emptyTable(ctx, plan.table); err != nil {
			return err
		}
	}
	if err := database.ExecAll(ctx, s, plan.beforeRows()...); err != nil {
		return err
	}
	if err := a.Fill(plan.table); err != nil || len(plan.finish) == 0 {
		return err
	}
	return database.ExecAll(ctx, s, append([]string{runDeferredChecks}, plan.finish...)...)
}

// runDeferredChecks must run between a write and an ALTER TABLE, which PostgreSQL refuses while deferred
// constraint checks are pending.
const runDeferredChecks = "SET CONSTRAINTS ALL IMMEDIATE"

// An alterer plans and runs the statements of an alteration.
type alterer struct{ conn *conn }

// emptyTable deletes every row. It fails if a trigger or a rule keeps one, which
// would lose its values when the columns are dropped or moved.
func (al alterer) emptyTable(ctx context.Context, table string) error {
	deleted, err := al.conn.Modify(ctx, "DELETE FROM "+table)
	if err != nil {
		return err
	}
	if err := al.conn.Exec(ctx, runDeferredChecks); err != nil {
		return err
	}
	var left int64
	if err := al.conn.queryJSON(ctx, &left, "SELECT count(*) FROM "+table); err != nil {
		return err
	}
	return database.CheckAffected(table, "deleted", deleted, deleted+left)
}

func (al alterer) planAlter(ctx context.Context, a *database.Alteration) (*alterPlan, error) {
	plan := &alterPlan{Alteration: a, table: quoteTable(a.Old.Name), moved: movedColumns(a)}
	if a.ChangesKey() || slices.ContainsFunc(a.Old.Columns, func(c database.Column) bool { return plan.touches(c.Name) }) {
		dependents, err := al.dependents(ctx, a.Old)
		if err != nil {
			return plan, err
		}
		for _, d := range dependents {
			if err := plan.addDependent(d); err != nil {
				return plan, err
			}
		}
	}
	attributes, err := al.attributes(ctx, a.Old)
	if err != nil {
		return plan, err
	}
	for _, c := range a.Old.Columns {
		if a.Action(c.Name) == database.Drop || slices.Contains(plan.moved, c.Name) {
			plan.clauses = append(plan.clauses, "DROP COLUMN "+database.Quote(c.Name))
		}
	}
	for _, c := range a.New.Columns {
		plan.addColumn(c, attributes[c.Name])
	}
	if a.ChangesKey() && len(a.New.Key) > 0 {
		plan.finish = slices.Insert(plan.finish, 0, "ALTER TABLE "+plan.table+" ADD "+database.PrimaryKey(a.New.Key))
	} else if a.ChangesKey() {
		plan.attach = append(plan.attach, replicaIdentityFull(plan.table))
	}
	return plan, nil
}

// movedColumns returns the columns that are kept, but have to be moved to get the new column order.
func movedColumns(a *database.Alteration) (moved []string) {
	inPlace := 0
	for _, c := range a.Old.Columns {
		switch {
		case a.Action(c.Name) == database.Drop:
		case a.New.Columns[inPlace].Name == c.Name:
			inPlace++
		default:
			moved = append(moved, c.Name)
		}
	}
	return moved
}

func (p *alterPlan) touches(name string) bool {
	return p.Action(name) != database.Keep || slices.Contains(p.moved, name)
}

// addDependent decides whether a dependent object is left alone, recreated or lost.
func (p *alterPlan) addDependent(d dependent) error {
	if d.kind == primaryKey && p.ChangesKey() { // The caller lists this loss.
		p.detach = append(p.detach, d.drop)
		return nil
	}
	at := slices.IndexFunc(d.columns, p.touches)
	if at < 0 {
		if d.kind == inboundKey && p.ChangesKey() && slices.Equal(slices.Sorted(slices.Values(d.columns)), slices.Sorted(slices.Values(p.Old.Key))) {
			return p.Refuse("%s refers to the primary key, which would change; drop that constraint first", d.what)
		}
		return nil
	}
	isRetyped := p.RetypesAny(d.columns)
	// Discarded values are NULL until the rows are written, which a key or a check might refuse.
	needsRecreating := slices.ContainsFunc(d.columns, func(name string) bool {
		return slices.Contains(p.moved, name) || p.Action(name) == database.Discard
	})
	isUnindexable := slices.ContainsFunc(d.columns, func(name string) bool {
		c, _ := p.New.Column(name)
		elem, _ := database.Innermost(c.Type)
		return c.Action.Retypes() && elem == connector.JSON
	})
	becomesText := slices.IndexFunc(d.columns, func(name string) bool {
		c, _ := p.Old.Column(name)
		return p.KeepsBerthType(name) && c.MayAlterValues && !strings.HasPrefix(c.Native, "character")
	})
	switch {
	case d.kind == generatedColumn && p.Action(d.name) == database.Drop:
		p.detach = append(p.detach, d.drop)
	case d.kind == generatedColumn, d.kind == other:
		return p.Refuse("%s uses the column %q, which would be dropped, moved or given another type; drop it first, and create it again afterwards", d.what, d.columns[at])
	case d.kind == inboundKey && p.AltersOnly && p.Breaks(d.columns, true):
		return p.Refuse("%s refers to the column %q; drop that constraint first", d.what, d.columns[at])
	case d.kind == outboundKey && isRetyped && !p.Replaces:
		return p.Refuse("the column %q is part of %s, and would get another type than the one it refers to", d.columns[at], d.what)
	case d.dependsOnType && becomesText >= 0 && !p.Breaks(d.columns, false):
		return p.Refuse("%s depends on the type of the column %q, which would become text; drop it first", d.what, d.columns[becomesText])
	case p.Breaks(d.columns, d.dependsOnType), isUnindexable, d.kind == outboundKey && isRetyped:
		p.detach, p.losses = append(p.detach, d.drop), append(p.losses, d.what)
	case needsRecreating:
		p.detach, p.finish = append(p.detach, d.drop), slices.Concat(d.create, p.finish)
	}
	return nil
}

// addColumn plans the statements for one column of the new table.
func (p *alterPlan) addColumn(c database.Column, old attributes) {
	name := database.Quote(c.Name)
	alter := "ALTER COLUMN " + name
	if c.Action == database.Add {
		if old.isGenerated {
			p.losses = append(p.losses, fmt.Sprintf("the expression that generates the column %q", c.Name))
		}
		p.clauses, p.attach = append(p.clauses, "ADD COLUMN "+database.Declare(c)), append(p.attach, old.restore...)
		return
	}
	losesDefault := p.ChangesFamily(c.Name) && old.defaultValue != "" || c.Action.Retypes() && old.identity != "" && c.Type != connector.Int64
	if losesDefault {
		p.losses = append(p.losses, fmt.Sprintf("the default of the column %q", c.Name))
	}
	if slices.Contains(p.moved, c.Name) {
		p.moveColumn(c, old, losesDefault)
		return
	}
	if losesDefault {
		p.detach = append(p.detach, "ALTER TABLE "+p.table+" "+alter+" DROP IDENTITY IF EXISTS", "ALTER TABLE "+p.table+" "+alter+" DROP DEFAULT")
	}
	takesNull := c.Action == database.Discard || !c.NotNull && !slices.Contains(p.New.Key, c.Name)
	if old.isNotNull && takesNull && (old.identity == "" || losesDefault) {
		p.clauses = append(p.clauses, alter+" DROP NOT NULL")
		if c.NotNull {
			p.finish = slices.Insert(p.finish, 0, "ALTER TABLE "+p.table+" "+alter+" SET NOT NULL")
		}
	}
	if c.Action.Retypes() {
		value := "NULL"
		if from, _ := p.Old.Column(c.Name); c.Action == database.Convert {
			value = database.StandardCast(name, from, c)
		}
		native := c.Native
		if p.KeepsBerthType(c.Name) { // The column would otherwise get the default collation.
			native += old.collation
		}
		p.clauses = append(p.clauses, alter+" TYPE "+native+" USING "+value)
		if old.sequence != "" && c.Type == connector.Int64 { // The sequence of a serial has the column's old range.
			p.attach = append(p.attach, "ALTER SEQUENCE "+old.sequence+" AS bigint")
		}
	}
}

// moveColumn adds a column again at the end of the table, which has no rows at that point.
func (p *alterPlan) moveColumn(c database.Column, old attributes, losesDefault bool) {
	definition := "ADD COLUMN " + database.Declare(c)
	if c.Action == database.Keep {
		definition += old.compression + old.collation
	}
	if old.isNotNull && c.NotNull {
		definition += " NOT NULL"
	}
	p.clauses = append(p.clauses, definition)
	alter := "ALTER TABLE " + p.table + " ALTER COLUMN " + database.Quote(c.Name)
	switch {
	case losesDefault:
	case old.identity != "":
		p.attach = append(p.attach, alter+" SET NOT NULL", alter+" ADD "+old.identity)
	case old.defaultValue != "":
		p.attach = append(p.attach, alter+" SET DEFAULT "+old.defaultValue)
	}
	if old.storage != "" && c.Action == database.Keep {
		p.attach = append(p.attach, alter+" SET STORAGE "+old.storage)
	}
	if old.sequence != "" {
		p.detach = append(p.detach, "ALTER SEQUENCE "+old.sequence+" OWNED BY NONE")
		p.attach = append(p.attach, "ALTER SEQUENCE "+old.sequence+" OWNED BY "+p.table+"."+database.Quote(c.Name))
	}
	p.attach = append(p.attach, old.restore...)
}
