package syntax

import (
	"slices"
	"time"
)

// In SQL, the time stands still for a whole transaction. Each query of a program runs in a DuckDB
// transaction of its own, so macros take the place of the functions that tell the time. Otherwise a
// file could be too new for the statement that loads it, and old enough for the one that archives it.

// clockFunctions lists each of DuckDB's functions that tell the time, with the type of its result
// and the other names in a statement that lead to a call of it.
var clockFunctions = []struct {
	name, resultType string
	calledAs         []string
}{
	{"now", "TIMESTAMPTZ", nil},
	{"transaction_timestamp", "TIMESTAMPTZ", nil},
	{"get_current_timestamp", "TIMESTAMPTZ", []string{"current_timestamp", "ago"}},
	{"current_date", "DATE", nil},
	{"today", "DATE", nil},
	{"get_current_time", "TIMETZ", []string{"current_time"}},
	{"current_localtimestamp", "TIMESTAMP", []string{"localtimestamp"}},
	{"current_localtime", "TIMESTAMP::TIME", []string{"localtime"}},
}

// clockMacros returns the macros that make a statement see the time now. names has every name in the statement.
func clockMacros(names map[string]bool, now time.Time) (macros []string) {
	instant := QuoteString(now.UTC().Truncate(time.Microsecond).Format(time.RFC3339Nano)) + "::TIMESTAMPTZ"
	for _, function := range clockFunctions {
		if names[function.name] || slices.ContainsFunc(function.calledAs, func(name string) bool { return names[name] }) {
			macros = append(macros, "CREATE MACRO "+QuoteName(function.name)+"() AS "+instant+"::"+function.resultType)
		}
	}
	return macros
}
