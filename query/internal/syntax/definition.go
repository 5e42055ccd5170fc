package syntax

import (
	"cmp"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// An Alteration is the one change to a column that an ALTER TABLE makes.
type Alteration struct {
	Action  AlterAction
	Column  string         // as the statement spells it
	NewName string         // for RenameColumn
	Type    connector.Type // for AddColumn and RetypeColumn

	IfTableExists bool // ALTER TABLE IF EXISTS
	IsOptional    bool // ADD COLUMN IF NOT EXISTS, or DROP COLUMN IF EXISTS
}

// An AlterAction is what an [Alteration] does.
type AlterAction uint8

// The actions.
const (
	AddColumn AlterAction = iota + 1
	RenameColumn
	DropColumn
	RetypeColumn
)

const (
	alterUsage         = "ALTER TABLE takes ADD COLUMN name type, RENAME COLUMN name TO name, DROP COLUMN name or ALTER COLUMN name TYPE type"
	adviceOnConstraint = "a column has only a name and a type, and a table's key is part of its declaration"
)

// constraintKeywords start a constraint on a table or a column.
var constraintKeywords = strings.Fields("CONSTRAINT PRIMARY UNIQUE CHECK FOREIGN REFERENCES")

// A definitionParser reads CREATE TABLE, ALTER TABLE and DROP TABLE.
type definitionParser struct {
	clauseReader
	target *targetParser
}

// alterTable reads what follows ALTER.
func (p *definitionParser) alterTable(ts tokens) {
	if !ts.consume("TABLE") {
		p.refuse(strings.ToUpper("ALTER "+ts.at(0).text), "only a table can be altered")
	}
	a := &Alteration{IfTableExists: ts.consume("IF", "EXISTS")}
	ts = p.target.read(effects.AlterTable{}, ts)
	p.target.effect.Alteration = a
	if ts.index(",") >= 0 && ts.index("<") < 0 { // A comma after < belongs to a type in Berth's notation.
		p.refuse("an ALTER TABLE with several changes", "write one statement for each, between BEGIN and COMMIT")
	}
	switch {
	case ts.at(0).is("ADD", "DROP") && ts.at(1).is(constraintKeywords...):
		p.refuse(strings.ToUpper(ts[0].text+" "+ts[1].text), adviceOnConstraint)
	case ts.consume("RENAME", "TO"):
		p.refuse("RENAME TO", "use CREATE TABLE … AS and DROP TABLE, between BEGIN and COMMIT")
	case ts.consume("ADD"):
		ts.consume("COLUMN")
		a.Action, a.IsOptional = AddColumn, ts.consume("IF", "NOT", "EXISTS")
		a.Column, ts = p.alteredColumn(ts)
		a.Type = p.columnType(ts)
	case ts.consume("DROP"):
		ts.consume("COLUMN")
		a.Action, a.IsOptional = DropColumn, ts.consume("IF", "EXISTS")
		a.Column, ts = p.alteredColumn(ts)
		p.expectEndOfDefinition(ts)
	case ts.consume("RENAME"):
		ts.consume("COLUMN")
		a.Action = RenameColumn
		if a.Column, ts = p.alteredColumn(ts); !ts.consume("TO") {
			p.fail(alterUsage)
		}
		a.NewName, ts = p.alteredColumn(ts)
		p.expectEnd(ts)
	case ts.consume("ALTER"):
		ts.consume("COLUMN")
		a.Action = RetypeColumn
		a.Column, ts = p.alteredColumn(ts)
		if !ts.consume("TYPE") && !ts.consume("SET", "DATA", "TYPE") {
			p.refuseColumnOptions(ts)
			p.fail(alterUsage)
		}
		a.Type = p.columnType(ts)
	default:
		p.fail(alterUsage)
	}
}

// alteredColumn reads the name of a column, and returns it with the tokens after it.
func (p *definitionParser) alteredColumn(ts tokens) (name string, rest tokens) {
	switch {
	case !ts.at(0).isName():
		p.fail(alterUsage)
		return "", nil
	case ts.at(1).is("."):
		p.refuse("altering a field of a struct", "give the whole column a wider type")
	}
	return ts[0].text, ts[1:]
}

// columnType reads a type that ends a statement.
func (p *definitionParser) columnType(ts tokens) connector.Type {
	p.refuseColumnOptions(ts)
	if len(ts) == 0 {
		p.fail(alterUsage)
	}
	t, err := parseType(ts.String())
	p.record(err)
	return t
}

// refuseColumnOptions refuses whatever SQL can say of a column besides its name and its type.
func (p *definitionParser) refuseColumnOptions(ts tokens) {
	for i, t := range ts {
		switch {
		case t.is("DEFAULT"):
			p.refuse("DEFAULT", "a new column is NULL in every row, and UPDATE can fill it in the same transaction")
		case t.is("USING"):
			p.refuse("USING", "a column keeps its values, so add another column and fill it with UPDATE")
		case t.is("NOT") && ts.at(i+1).is("NULL"):
			p.refuse("NOT NULL", adviceOnConstraint)
		case t.is("COLLATE", "GENERATED", "AS"), t.is(constraintKeywords...):
			p.refuse(strings.ToUpper(t.text), adviceOnConstraint)
		}
	}
}

// dropTable reads what follows DROP.
func (p *definitionParser) dropTable(ts tokens) {
	if !ts.consume("TABLE") {
		p.refuse(strings.ToUpper("DROP "+ts.at(0).text), "only a table can be dropped")
	}
	kind := effects.DropTable{IfExists: ts.consume("IF", "EXISTS")}
	p.expectEndOfDefinition(p.target.read(kind, ts))
}

// createTable reads CREATE [OR REPLACE] TABLE connection.table, and returns the tokens after it.
func (p *definitionParser) createTable(ts tokens) tokens {
	ts.consume("CREATE")
	replace := ts.consume("OR", "REPLACE")
	if !ts.consume("TABLE") || ts.consume("IF", "NOT") {
		p.fail("CREATE takes [OR REPLACE] TABLE connection.name")
	}
	rest := p.target.read(effects.CreateTable{Replace: replace}, ts)
	// Any name would do for a new table, so a forgotten "dest." would put the rows in the wrong place without an error.
	if p.target.effect.Connection == "" {
		p.fail("a new table needs a connection, as in local.%s, which says where its rows are stored", cmp.Or(p.target.effect.Table, "name"))
	}
	return rest
}
