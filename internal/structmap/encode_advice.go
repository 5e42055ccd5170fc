package structmap

import (
	"cmp"
	"fmt"
	"slices"
)

// CheckTimes fails if a column is wanted in a type of times that its field fits only with a tag, and
// says which tag. It leaves every other mismatch for the caller's conversion to report.
func (e *Encoder) CheckTimes(column string, wanted *ColumnType) error {
	to := wanted.innermost()
	if !to.Kind.hasSeconds() || e.hasPlainValues {
		return nil
	}
	i := slices.IndexFunc(e.fields, func(f structField) bool { return f.column == column })
	if i < 0 {
		return nil
	}
	f, from := e.fields[i], e.columns[i].innermost()
	exact := newEncodeFunc(f.goType, wanted, 0)
	if exact == nil {
		return nil
	}
	tag := fmt.Sprintf("`berth:\"%s,%s\"`", column, wanted)
	if from.Kind == kindTimestamp && to.Kind == kindDatetime {
		return fmt.Errorf("column %q is %s, which has no time zone, and field %s is an instant; to store what a clock in its location shows, give the field the tag %s",
			column, wanted, f.goName, tag)
	}
	mayLoseDigits := from.Kind == to.Kind && to.Scale > 0 && to.Scale < cmp.Or(from.Scale, defaultSecondDigits)
	if mayLoseDigits && !e.encodesAllRows(f, exact) && e.encodesAllRows(f, newEncodeFunc(f.goType, wanted.truncating(), 0)) {
		return fmt.Errorf("column %q is %s, and field %s has a value with more digits of a second; to truncate it, give the field the tag %s",
			column, wanted, f.goName, tag)
	}
	return nil
}
