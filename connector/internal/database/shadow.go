package database

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
)

// A shadow is a temporary table that stands in for a table during a [rehearsal].
//
// It starts empty. Each step first copies into it the stored rows that the step selects, unless an earlier step has
// copied them. That is enough, because every effect selects a row by the row's own values, and a row that has not been
// copied still has its stored values. So a small change to a large table has a small shadow.
//
// The methods that only copy rows do nothing on a shadow that is nil or closed, since the table itself is then in use.
type shadow struct {
	tx      *transaction
	catalog Catalog // describes the stored tables
	name    Name

	stored *Table // the table before the item, or nil
	table  *Table // the table after the steps so far, or nil
	traits Traits // of table; set once the shadow is open

	// currentNames maps each column of stored that table still has to its name there. It is nil if a step has dropped or
	// created the table.
	currentNames map[string]string
	isAltered    bool

	rows       string // the temporary table; "" while the shadow is closed
	originals  string // a temporary table with the copied rows as they are stored; unused once isComplete is set
	isComplete bool   // no stored row is left to copy
	copies     int    // how many times rows have been copied

	unknown     []string // the columns to which the database would give values; the shadow has NULL for those
	hasInserted bool     // a step has inserted a row
	isUnchanged bool     // the item changes only columns, so the shadow has stayed closed
}

// A shadow has two columns besides those of its table.
const (
	// originColumn is the digest of the stored row that a row was copied from, or NULL. Identical rows share it, but
	// they are always copied together.
	originColumn = "_berth_origin"

	// copyColumn says which call of copyRows copied the row. It is NULL in a row that a step has written.
	copyColumn = "_berth_copy"
)

func newShadow(tx *transaction, s Session, st tableState) *shadow {
	sh := &shadow{tx: tx, catalog: s.Catalog(), name: st.name, stored: st.table, table: st.table}
	if st.table != nil {
		sh.currentNames = map[string]string{}
		for _, c := range st.table.Columns {
			sh.currentNames[c.Name] = c.Name
		}
	}
	return sh
}

func (sh *shadow) isOpen() bool { return sh != nil && sh.rows != "" }

// isCreated reports whether the catalog knows nothing about the shadow's table, because a step creates it.
func (sh *shadow) isCreated() bool { return sh != nil && sh.currentNames == nil }

// open makes the shadow stand in for the stored table, unless it already does.
func (sh *shadow) open() (err error) {
	if sh.isOpen() {
		return nil
	}
	if sh.traits, err = sh.catalog.Traits(sh.tx.ctx, sh.stored); err != nil {
		return err
	}
	stored := sh.tx.dialect.storedTable(sh.name)
	query := fmt.Sprintf("SELECT %s, %s AS %s FROM %s t LIMIT 0", Names(sh.stored.Columns), sh.origin(), originColumn, stored)
	if sh.originals, err = sh.tx.deriveTable(query, []Column{{Name: originColumn}}); err != nil {
		return err
	}
	return sh.startRows(sh.stored, stored)
}

// create makes the shadow stand in for a new table.
func (sh *shadow) create(t *Table) error {
	sh.table, sh.currentNames, sh.isComplete, sh.unknown, sh.traits = t, nil, true, nil, Traits{}
	if len(t.Key) > 0 {
		sh.traits.Unique = [][]string{t.Key}
	}
	return sh.startRows(t, "")
}

// origin returns the SQL for the originColumn of the stored row t.
func (sh *shadow) origin() string { return sh.tx.dialect.RowSQL.digestColumns(sh.stored.Columns, "t") }

// startRows gives the shadow a new, empty table with the columns of t and their constant defaults. The columns that
// keep their types take them from the table whose SQL name is like, unless that is "".
func (sh *shadow) startRows(t *Table, like string) error {
	d := sh.tx.dialect
	layout := Scratch{Name: sh.tx.scratchName("shadow"), IsFilledLater: true}
	var selected, defaults []string
	for _, c := range t.Columns {
		constant, hasConstant := sh.traits.Defaults[c.Name]
		if hasConstant = hasConstant && c.Default && !slices.Contains(sh.traits.Recomputed, c.Name); hasConstant && !d.CopiesDefaults {
			defaults = append(defaults, fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s SET DEFAULT %s", layout.Name, Quote(c.Name), constant))
		}
		if like != "" && c.Action == Keep && (hasConstant || !d.CopiesDefaults) {
			selected = append(selected, Quote(c.Name))
			continue
		} else if d.CopiesDefaults {
			c.Native += " NULL" // Some servers make a timestamp NOT NULL otherwise.
		}
		layout.Extra = append(layout.Extra, c)
	}
	counter, err := d.Column(connector.Column{Name: copyColumn, Type: connector.Int64}, nil)
	if err != nil {
		return err
	}
	layout.Extra = append(layout.Extra, counter)
	selected = append(selected, "CASE WHEN 1 = 1 THEN "+d.RowSQL.Digest([]string{"''"})+" END AS "+originColumn)
	if layout.Like = "SELECT " + strings.Join(selected, ", "); like != "" {
		layout.Like += " FROM " + like
	}
	layout.Like += " LIMIT 0"
	if err := sh.tx.session.Loader().Scratch(sh.tx.ctx, layout, nil); err != nil {
		return err
	}
	sh.rows, d.standIns[sh.name] = layout.Name, layout.Name
	return ExecAll(sh.tx.ctx, sh.tx.session, defaults...)
}

// copyRows copies the stored rows t that meet an SQL condition, other than those that it has copied before.
func (sh *shadow) copyRows(condition string) error {
	if !sh.isOpen() || sh.isComplete {
		return nil
	}
	sh.isComplete = condition == sqlAnd(nil)
	if sh.copies > 0 {
		condition += fmt.Sprintf(" AND NOT EXISTS (SELECT 1 FROM %s o WHERE o.%s = %s)", sh.originals, originColumn, sh.origin())
	}
	sh.copies++
	columns := Names(sh.stored.Columns)
	copied, err := sh.tx.session.Modify(sh.tx.ctx, fmt.Sprintf("INSERT INTO %s (%s, %s, %s) SELECT %s, %s, %d FROM %s t WHERE %s",
		sh.rows, columns, originColumn, copyColumn, strings.Join(qualified("t", namesOf(sh.stored.Columns)), ", "), sh.origin(), sh.copies, sh.tx.dialect.storedTable(sh.name), condition))
	if err != nil || copied == 0 {
		return err
	}
	if !sh.isComplete {
		if err := sh.tx.exec("INSERT INTO %s (%s, %s) SELECT %[2]s, %[3]s FROM %s WHERE %s = %d", sh.originals, columns, originColumn, sh.rows, copyColumn, sh.copies); err != nil {
			return err
		}
	}
	return sh.analyze(copied)
}

// copyAll copies every stored row that has not been copied yet.
func (sh *shadow) copyAll() error { return sh.copyRows(sqlAnd(nil)) }

// analyze refreshes the shadow's statistics if so many rows have been added that a poor query plan would matter.
func (sh *shadow) analyze(added int64) error {
	const manyRows = 1000
	if statement := sh.tx.dialect.RowSQL.Analyze; statement != "" && added >= manyRows {
		return sh.tx.exec(statement, sh.rows)
	}
	return nil
}

// copySelectedRows copies into the table's shadow every stored row that the change may delete, update or collide with.
func (m rowMatcher) copySelectedRows() error {
	sh := m.shadows[m.Name]
	if m.Match != nil {
		return sh.copyRows(existsIn(m.scratch.name, m.selectedRows()))
	} else if m.Use == assignRows {
		return sh.copyRows(m.selectedRows())
	}
	if replaced := m.replacedRows(); replaced != "" {
		if err := sh.copyRows(replaced); err != nil {
			return err
		}
	}
	if m.scratch.isLoaded && len(m.key) > 0 {
		return sh.copyRows(existsIn(m.scratch.name, m.join().equalKey()))
	}
	return nil
}
