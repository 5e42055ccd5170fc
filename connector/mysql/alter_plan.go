package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/connector/internal/database/ddl"
)

// An alterPlan is the clauses of the ALTER TABLE statements that carry out an alteration.
type alterPlan struct {
	*database.Alteration
	def    definition
	losses []string

	// swaps says that an empty copy of the table is altered by the clauses of finish, and then takes its place.
	swaps bool

	prepare []string // the clauses that run before the rows' transaction; they change no value
	finish  []string // the clauses that run if the transaction commits
	undo    []string // the clauses that run if it does not; they restore the constraints that prepare relaxed
	added   []string // the added columns, which undoing drops if they are still empty
}

func (s *session) CheckAlter(ctx context.Context, a *database.Alteration) ([]string, error) {
	plan, err := s.alterPlanner().planAlter(ctx, a)
	if err != nil {
		return nil, err
	}
	views, err := a.BrokenViews(ctx, s, "SELECT table_name, REPLACE(view_definition, '`', '\"') "+viewsOf(a.Old.Name))
	return append(plan.losses, views...), err
}

// An alterPlanner turns an alteration into the clauses of ALTER TABLE statements. It changes nothing.
type alterPlanner struct {
	conn  *conn
	types typeMapper
}

func (s *session) alterPlanner() alterPlanner { return alterPlanner{conn: s.conn, types: s.types} }

func (ap alterPlanner) planAlter(ctx context.Context, a *database.Alteration) (plan *alterPlan, err error) {
	plan = &alterPlan{Alteration: a}
	if plan.def, err = ap.definitionOf(ctx, a.Old); err != nil {
		return plan, err
	}
	isAttached, err := ap.checkAttached(ctx, plan)
	if err != nil {
		return plan, err
	}
	// A swap is not always possible: a copy of a table has no foreign keys, and MySQL 8 renames its checks.
	if a.Replaces && !isAttached && !plan.def.has(foreignKey) && (ap.conn.isMariaDB || !plan.def.has(check)) {
		if plan.swaps, err = ap.conn.privileges().maySwapTables(ctx); err != nil {
			return plan, err
		}
	}
	for _, c := range plan.def.constraints {
		if err := plan.addConstraint(c); err != nil {
			return plan, err
		}
	}
	if a.AltersOnly {
		return plan, ap.planOneStatement(ctx, plan)
	}
	for _, c := range a.Old.Columns {
		if a.Action(c.Name) == database.Drop {
			plan.dropColumn(c)
		}
	}
	for i := range a.New.Columns {
		if err := ap.planColumn(plan, i); err != nil {
			return plan, err
		}
	}
	if a.ChangesKey() && len(a.New.Key) > 0 {
		plan.finish = append(plan.finish, "ADD "+database.PrimaryKey(a.New.Key))
	} else if a.ChangesKey() && ap.conn.settings.hiddenKey() != "" {
		plan.finish = append(plan.finish, "ADD COLUMN "+ap.conn.settings.hiddenKey())
	}
	return plan, nil
}

// checkAttached reports whether the user can see triggers on the table or foreign keys that refer to it,
// and refuses an alteration that would break one of them.
func (ap alterPlanner) checkAttached(ctx context.Context, p *alterPlan) (bool, error) {
	changed := slices.DeleteFunc(slices.Clone(p.Old.Columns), func(c database.Column) bool { return p.Action(c.Name) == database.Keep && p.Renames[c.Name] == "" })
	if len(changed) == 0 && !p.Replaces {
		return false, nil
	}
	keys, err := database.Texts(ctx, ap.conn, 2, "SELECT table_name, referenced_column_name FROM information_schema.key_column_usage WHERE "+
		named("referenced_table_schema", "referenced_table_name", p.Old.Name))
	if err != nil {
		return false, err
	}
	for _, key := range keys {
		if child, column := key[0], key[1]; p.Action(column) != database.Keep || p.ChangesKey() && slices.Contains(p.Old.Key, column) {
			return true, p.Refuse("a foreign key of %q refers to the column %q, which would change; drop that foreign key first", child, column)
		}
	}
	triggers, err := database.Texts(ctx, ap.conn, 2, "SELECT trigger_name, action_statement FROM information_schema.triggers WHERE "+
		named("event_object_schema", "event_object_table", p.Old.Name))
	for _, trigger := range triggers {
		for _, c := range changed {
			losesName := p.Action(c.Name) == database.Drop || p.Renames[c.Name] != ""
			if losesName && ddl.Mentions(strings.ReplaceAll(trigger[1], "`", `"`), []string{c.Name}) != nil {
				return true, p.Refuse("the trigger %q names the column %q, which would be dropped or renamed; change the trigger first", trigger[0], c.Name)
			}
		}
	}
	return len(keys)+len(triggers) > 0, err
}

// addConstraint plans to drop a constraint that cannot stay. Left to itself, MySQL would only remove a dropped
// column from an index, which makes a unique index stricter.
func (p *alterPlan) addConstraint(c constraint) error {
	if c.kind == primaryKey {
		switch {
		case !p.ChangesKey():
		case len(p.Old.Key) == 0: // The primary key is a hidden key.
			p.finish = append(p.finish, "DROP PRIMARY KEY", "DROP COLUMN "+database.Quote(c.columns[0]))
		case p.swaps:
			p.finish = append(p.finish, "DROP PRIMARY KEY")
		default:
			p.prepare, p.undo = append(p.prepare, "DROP PRIMARY KEY"), append(p.undo, "ADD "+c.clause.String())
		}
		return nil
	}
	what := fmt.Sprintf("the constraint %q", c.name)
	if c.kind == index {
		what = fmt.Sprintf("the index %q", c.name)
	}
	blocksRetype := slices.ContainsFunc(c.columns, func(name string) bool {
		to, _ := p.New.Column(name)
		return to.Action.Retypes() && (c.kind == foreignKey || c.kind == check && p.ChangesFamily(name) || c.kind == index && to.Type == connector.JSON)
	})
	if blocksRetype && !p.swaps {
		return p.Refuse("%s does not allow the new type of its column, and MySQL cannot remove it in the transaction that writes the rows; drop it first", what)
	}
	if blocksRetype || p.Breaks(c.columns, false) {
		p.finish, p.losses = append(p.finish, fmt.Sprintf("DROP %s %s", c.kind, database.Quote(c.name))), append(p.losses, what)
	}
	return nil
}

// relaxColumn relaxes a column's definition while the rows are being written.
func (p *alterPlan) relaxColumn(name string, loosened ddl.Clause) {
	p.prepare = append(p.prepare, "MODIFY COLUMN "+loosened.String())
	p.undo = append(p.undo, "MODIFY COLUMN "+p.def.columns[name].String())
}

func (p *alterPlan) dropColumn(c database.Column) {
	column := p.def.columns[c.Name]
	if column.Has("CHECK") { // MariaDB keeps such a check with its column.
		p.losses = append(p.losses, fmt.Sprintf("the check on the column %q", c.Name))
	}
	if c.NotNull && c.Wire != nil && !p.swaps && !p.AltersOnly { // The new rows have no value for it.
		p.relaxColumn(c.Name, nullable(withoutDefault(column)))
	}
	p.finish = append(p.finish, "DROP COLUMN "+database.Quote(c.Name))
}

// planColumn plans the clauses for one column of the new table.
func (ap alterPlanner) planColumn(p *alterPlan, i int) error {
	c := p.New.Columns[i]
	old, exists := p.Old.Column(c.Name)
	position := ""
	if p.Replaces && i == 0 {
		position = " FIRST"
	} else if p.Replaces {
		position = " AFTER " + database.Quote(p.New.Columns[i-1].Name)
	}
	if c.Action == database.Add {
		return p.addColumn(c, exists, position)
	}
	before := p.def.columns[c.Name]
	if err := p.checkGenerated(c.Name); err != nil {
		return err
	}
	after, err := ap.columnAfter(p, c, old)
	if err != nil {
		return err
	}
	isChanged := !slices.Equal(before, after)
	switch {
	case p.swaps, !isChanged:
	case c.Action == database.Discard:
		between, err := ap.interimTextColumn(p, old, c, after)
		if err != nil {
			return err
		}
		p.relaxColumn(c.Name, between)
	case p.Replaces, p.ChangesFamily(c.Name) && (hasDefault(before) || before.Has("CHECK")):
		p.relaxColumn(c.Name, after)
	default:
		p.prepare = append(p.prepare, "MODIFY COLUMN "+after.String())
	}
	if p.Replaces || c.Action == database.Discard {
		p.finish = append(p.finish, "MODIFY COLUMN "+after.String()+position)
	}
	return nil
}

func (p *alterPlan) addColumn(c database.Column, exists bool, position string) error {
	switch {
	case p.swaps:
		p.finish = append(p.finish, "ADD COLUMN "+database.Declare(c)+position)
		if exists {
			p.losses = append(p.losses, fmt.Sprintf("the expression that generates the column %q", c.Name))
		}
	case p.Replaces && exists:
		return p.Refuse("the column %q is generated, so it cannot take the values of the rows; leave it out of them, or drop it first", c.Name)
	case p.Replaces:
		p.prepare, p.added = append(p.prepare, "ADD COLUMN "+database.Declare(c)), append(p.added, c.Name)
		p.finish = append(p.finish, "MODIFY COLUMN "+database.Declare(c)+position)
	case !exists: // Otherwise an earlier attempt has added it.
		p.prepare = append(p.prepare, "ADD COLUMN "+database.Declare(c))
	}
	return nil
}

// columnAfter returns the final definition of a column, and adds what the column loses to the plan.
func (ap alterPlanner) columnAfter(p *alterPlan, c, old database.Column) (after ddl.Clause, err error) {
	before := p.def.columns[c.Name]
	after = before
	if old.NotNull && !c.NotNull && !slices.Contains(p.New.Key, c.Name) {
		after = nullable(after)
	}
	if p.ChangesFamily(c.Name) {
		if after = withoutDefault(after); after.Has("CHECK") {
			after, p.losses = after.Without("CHECK", 1), append(p.losses, fmt.Sprintf("the check on the column %q", c.Name))
		}
	}
	if p.KeepsBerthType(c.Name) {
		if c, err = ap.widerColumn(p.def, p.Old, old); err != nil {
			return nil, err
		}
		after = ap.withDefaultsFor(withType(after, c), c.Native)
	} else if c.Action.Retypes() {
		if indexed := p.def.widestIndex(c.Name); indexed != nil && !slices.Contains(p.New.Key, c.Name) { // An indexed text column needs a maximum length.
			if c, err = ap.types.newColumn(connector.Column{Name: c.Name, Type: c.Type}, indexed); err != nil {
				return nil, err
			}
		}
		if after = withType(after, c); c.Type != connector.Int64 {
			after = after.Without("AUTO_INCREMENT", 0)
		}
	}
	if hasDefault(before) && !hasDefault(after) {
		p.losses = append(p.losses, fmt.Sprintf("the default of the column %q", c.Name))
	}
	return after, nil
}

// maxScalarText is a length that is enough for the text of any number, date or time.
const maxScalarText = 100

// interimTextColumn returns a column's definition with a text type that holds both its old and its new values. The column
// has that type while the values are replaced, so that a crash loses neither.
func (ap alterPlanner) interimTextColumn(p *alterPlan, old, c database.Column, after ddl.Clause) (ddl.Clause, error) {
	if strings.HasPrefix(old.Native, "float") || strings.HasPrefix(old.Native, "bit") || strings.HasPrefix(old.Native, "binary") {
		return nil, p.Refuse("the values of the column %q, which is %s, would not survive a failure; change its type with ALTER TABLE", c.Name, old.Native)
	}
	isBytes := old.Type == connector.Bytes || c.Type == connector.Bytes
	indexed := p.def.widestIndex(c.Name)
	if slices.Contains(p.New.Key, c.Name) {
		indexed = p.New.Key
	}
	native := "longtext COLLATE " + ap.types.binary
	if isBytes {
		native = "longblob"
	}
	if indexed != nil && (old.Chars > 0 || !strings.Contains(old.Native, "text") && !strings.Contains(old.Native, "blob")) {
		length := max(old.Chars, maxScalarText, keyChars/len(indexed))
		if native = fmt.Sprintf("varchar(%d) COLLATE %s", length, ap.types.binary); isBytes {
			native = fmt.Sprintf("varbinary(%d)", max(4*length, old.Bytes))
		}
	}
	if strings.HasPrefix(native, "long") && hasDefault(after) { // MySQL 8 gives a long text no plain default.
		native = fmt.Sprintf("varchar(%d) COLLATE %s", maxScalarText, ap.types.binary)
	}
	return withType(after.Without("AUTO_INCREMENT", 0).Without("ON", 2), database.Column{Native: native}), nil
}

// checkGenerated refuses an alteration that would break the expression of a column, if it has one.
func (p *alterPlan) checkGenerated(name string) error {
	column := p.def.columns[name]
	at := column.Index("GENERATED")
	if at < 0 {
		return nil
	}
	for _, other := range p.Old.Columns {
		used := ddl.Mentions(column[at+3], []string{other.Name})
		if p.Breaks(used, true) || used != nil && p.Renames[other.Name] != "" {
			return p.Refuse("the generated column %q uses the column %q; drop it first", name, other.Name)
		}
	}
	return nil
}

// planOneStatement completes the plan of an alteration that writes no row. All its clauses are in finish.
func (ap alterPlanner) planOneStatement(ctx context.Context, p *alterPlan) error {
	if err := ap.conn.checkHasRequiredKey(p.Old); err != nil {
		return err
	}
	for _, c := range p.Old.Columns {
		if p.Action(c.Name) == database.Drop {
			p.dropColumn(c)
		}
	}
	for _, c := range p.New.Columns {
		name := database.Quote(p.FinalName(c.Name))
		if err := p.checkGenerated(c.Name); err != nil {
			return err
		}
		switch old, _ := p.Old.Column(c.Name); {
		case c.Action == database.Add:
			p.finish = append(p.finish, "ADD COLUMN "+name+" "+c.Native)
		case c.Action.Retypes():
			after, err := ap.columnAfter(p, c, old)
			if err != nil {
				return err
			}
			p.finish = append(p.finish, "CHANGE COLUMN "+database.Quote(c.Name)+" "+name+" "+after[1:].String())
		case p.Renames[c.Name] != "":
			p.finish = append(p.finish, "RENAME COLUMN "+database.Quote(c.Name)+" TO "+name)
		}
	}
	return ap.checkRenames(ctx, p)
}

// checkRenames refuses a rename that the server would, and lists the grants that do not follow a renamed column.
func (ap alterPlanner) checkRenames(ctx context.Context, p *alterPlan) error {
	if len(p.Renames) == 0 {
		return nil
	}
	for _, c := range p.def.constraints {
		at := slices.IndexFunc(c.columns, func(name string) bool { return p.Renames[name] != "" })
		if at >= 0 && c.kind == check && !ap.conn.isMariaDB && !p.Breaks(c.columns, false) {
			return p.Refuse("MySQL cannot rename the column %q while the constraint %q uses it; drop that constraint first", c.columns[at], c.name)
		}
	}
	granted, err := database.Texts(ctx, ap.conn, 1, "SELECT DISTINCT column_name FROM information_schema.column_privileges WHERE "+named("table_schema", "table_name", p.Old.Name)+" ORDER BY 1")
	for _, row := range granted {
		if p.Renames[row[0]] != "" {
			p.losses = append(p.losses, fmt.Sprintf("the grants on the column %q", row[0]))
		}
	}
	return err
}
