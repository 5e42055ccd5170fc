package database

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A lossCounter finds what a change would destroy beyond the rows that it is asked to change.
type lossCounter struct{ *boundChange }

func (e *boundChange) lossCounter() lossCounter { return lossCounter{e} }

// rowLosses returns what the change destroys beyond the rows that it is asked to change. If values is set, that
// includes the values that deleted rows have in the columns which the new rows lack.
func (l lossCounter) rowLosses(values bool) (losses []effects.Loss, err error) {
	if len(l.rowSets()) == 0 || l.Drops {
		return nil, nil
	}
	if l.Cascaded, err = l.followCascades(false); err != nil {
		return nil, err
	}
	if losses, err = l.inheritedLosses(); err != nil {
		return nil, err
	}
	losses = append(mapSlice(l.Cascaded, l.lossOf), losses...)
	for _, table := range l.unverified {
		losses = append(losses, effects.Loss{
			Table: l.dialect.sourceName(table),
			What:  "any rows in schemas that the user cannot see (GRANT REFERENCES ON *.* to count them) that refer to deleted rows",
		})
	}
	if values && l.Define == nil {
		lost, err := l.valueLosses()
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

func (l lossCounter) lossOf(n cascadeCount) effects.Loss {
	what := "the references in " + plural(n.Rows, "row")
	if n.Deleted {
		what = plural(n.Rows, "row")
	}
	return effects.Loss{Table: l.dialect.sourceName(n.Table), What: what, Rows: n.Rows}
}

func plural(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// inheritedLosses counts the changed rows that belong to tables which inherit from this one.
func (l lossCounter) inheritedLosses() (losses []effects.Loss, _ error) {
	for _, table := range l.relations.Inheritors {
		var deleted, updated int64
		for _, set := range l.rowSets() {
			rows, err := l.count(set.from(l.into) + " AND t.tableoid = " + QuoteText(l.dialect.Table(table)) + "::regclass")
			if err != nil {
				return nil, err
			} else if set.deletes {
				deleted += rows
			} else if len(set.sets) > 0 {
				updated += rows
			}
		}
		if deleted > 0 {
			losses = append(losses, effects.Loss{Table: l.dialect.sourceName(table), What: plural(deleted, "row"), Rows: deleted})
		}
		if updated > 0 {
			losses = append(losses, effects.Loss{Table: l.dialect.sourceName(table), What: "the old values in " + plural(updated, "row"), Rows: updated})
		}
	}
	return losses, nil
}

// valueLosses counts the values that deleted rows have in the columns which the new rows lack. NULL and a column's
// constant default do not count. A value from a volatile default does, because it cannot be told apart from one
// that someone has entered.
func (l lossCounter) valueLosses() (losses []effects.Loss, _ error) {
	lacked := columnsNamed(columnsExcept(l.old.Columns, slices.Concat(l.Given, l.relations.Bookkeeping)), namesOf(l.table.Columns))
	if len(lacked) == 0 {
		return nil, nil
	}
	sql := l.dialect.RowSQL
	counters := List(lacked, func(c Column) string {
		isSet := "NOT " + c.isNull("t")
		if constant, ok := l.relations.Defaults[c.Name]; ok {
			isSet += " AND " + fmt.Sprintf(sql.Differs, sql.Text(c, c.qualifiedBy("t")), sql.Text(c, constant))
		}
		return "count(CASE WHEN " + isSet + " THEN 1 END)"
	})
	counts := make([]int64, len(lacked))
	for _, set := range l.rowSets() {
		if !set.deletes {
			continue
		}
		rows, err := Texts(l.ctx, l.session, len(lacked), "SELECT "+counters+" "+set.from(l.into))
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
			losses = append(losses, effects.Loss{Table: l.dialect.sourceName(l.Name), What: fmt.Sprintf("%s in the column %q", plural(n, "value"), c.Name), Rows: n})
		}
	}
	return losses, nil
}

// recheckCascades fails if foreign key actions would now reach more rows than the plan showed. The other losses
// are in the affected rows themselves, which compareRows has checked.
func (l lossCounter) recheckCascades(lock bool) error {
	counts, err := l.followCascades(lock)
	for _, now := range counts {
		isCovered := func(planned cascadeCount) bool {
			return planned.Table == now.Table && planned.Deleted == now.Deleted && planned.Rows >= now.Rows
		}
		if !slices.ContainsFunc(l.Cascaded, isCovered) {
			return connector.Errorf(connector.ErrConflict, "foreign keys would now remove %s, which is more than the plan showed; preview it again", l.lossOf(now))
		}
	}
	return err
}
