package database

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// rowLosses returns what the change destroys beyond the rows that it is asked to change.
// With values, that includes what deleted rows hold in the columns that the new rows lack.
func (e *boundChange) rowLosses(values bool) (losses []effects.Loss, err error) {
	if len(e.rowSets()) == 0 {
		return nil, nil
	}
	if e.Cascaded, err = e.followCascades(false); err != nil {
		return nil, err
	}
	if losses, err = e.inheritedLosses(); err != nil {
		return nil, err
	}
	losses = append(mapSlice(e.Cascaded, e.lossOf), losses...)
	for _, table := range e.unverified {
		losses = append(losses, effects.Loss{
			Table: e.dialect.sourceName(table),
			What:  "any rows in schemas that the user cannot see (GRANT REFERENCES ON *.* to count them) that refer to deleted rows",
		})
	}
	if values && e.Define == nil {
		lost, err := e.valueLosses()
		if err != nil {
			return nil, err
		}
		losses = append(losses, lost...)
	}
	if len(losses) == 0 {
		return nil, nil
	}
	return losses, nil
}

func (e *boundChange) lossOf(n cascadeCount) effects.Loss {
	what := "the references in " + plural(n.Rows, "row")
	if n.Deleted {
		what = plural(n.Rows, "row")
	}
	return effects.Loss{Table: e.dialect.sourceName(n.Table), What: what, Rows: n.Rows}
}

func plural(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// inheritedLosses counts the changed rows that belong to tables which inherit from this one.
func (e *boundChange) inheritedLosses() (losses []effects.Loss, _ error) {
	for _, table := range e.relations.Inheritors {
		var deleted, updated int64
		for _, set := range e.rowSets() {
			rows, err := e.count(set.from(e.into) + " AND t.tableoid = " + QuoteText(e.dialect.Table(table)) + "::regclass")
			if err != nil {
				return nil, err
			} else if set.deletes {
				deleted += rows
			} else if len(set.sets) > 0 {
				updated += rows
			}
		}
		if deleted > 0 {
			losses = append(losses, effects.Loss{Table: e.dialect.sourceName(table), What: plural(deleted, "row"), Rows: deleted})
		}
		if updated > 0 {
			losses = append(losses, effects.Loss{Table: e.dialect.sourceName(table), What: "the old values in " + plural(updated, "row"), Rows: updated})
		}
	}
	return losses, nil
}

// valueLosses counts the values that someone has put in deleted rows, in columns that the new rows lack.
// A value that a volatile default has made cannot be told from those, and so it counts too.
func (e *boundChange) valueLosses() (losses []effects.Loss, _ error) {
	lacked := columnsNamed(columnsExcept(e.old.Columns, slices.Concat(e.Given, e.relations.Bookkeeping)), namesOf(e.table.Columns))
	if len(lacked) == 0 {
		return nil, nil
	}
	sql := e.session.RowSQL()
	counters := List(lacked, func(c Column) string {
		isSet := "NOT " + c.isNull("t")
		if constant, ok := e.relations.Defaults[c.Name]; ok {
			isSet += " AND " + fmt.Sprintf(sql.Differs, sql.Text(c, c.qualifiedBy("t")), sql.Text(c, constant))
		}
		return "count(CASE WHEN " + isSet + " THEN 1 END)"
	})
	counts := make([]int64, len(lacked))
	for _, set := range e.rowSets() {
		if !set.deletes {
			continue
		}
		rows, err := Texts(e.ctx, e.session, len(lacked), "SELECT "+counters+" "+set.from(e.into))
		if err != nil {
			return nil, err
		}
		for i, text := range rows[0] {
			n, err := strconv.ParseInt(text, 10, 64)
			if err != nil {
				return nil, err
			}
			counts[i] += n
		}
	}
	for i, c := range lacked {
		if n := counts[i]; n > 0 {
			losses = append(losses, effects.Loss{Table: e.dialect.sourceName(e.Name), What: fmt.Sprintf("%s in the column %q", plural(n, "value"), c.Name), Rows: n})
		}
	}
	return losses, nil
}

// recheckCascades fails if foreign key actions would now reach more rows than the plan showed. The other losses
// are in the affected rows themselves, which compareRows has checked.
func (e *boundChange) recheckCascades() error {
	counts, err := e.followCascades(true)
	for _, now := range counts {
		isCovered := func(planned cascadeCount) bool {
			return planned.Table == now.Table && planned.Deleted == now.Deleted && planned.Rows >= now.Rows
		}
		if !slices.ContainsFunc(e.Cascaded, isCovered) {
			return connector.Errorf(connector.ErrConflict, "foreign keys would now remove %s, which is more than the plan showed; preview it again", e.lossOf(now))
		}
	}
	return err
}
