package connectortest

import (
	"cmp"
	"database/sql"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// The names of the suite's tables. Those that are declared have the columns of [row].
const (
	people       = "people"  // has the key id, and is the only table that starts with rows
	pairs        = "pairs"   // has the key id, name
	keyless      = "keyless" // has no key
	createdTable = "created" // is not declared, so that a test can create it
)

// targetFile is the existing file that the tests of effects replace, move or delete.
const targetFile = "docs/a.txt"

type row struct {
	ID    int64
	Name  string
	Score sql.Null[int64]
}

var rowColumns = connector.Columns{{Name: "id", Type: connector.Int64}, {Name: "name", Type: connector.String}, {Name: "score", Type: connector.Int64}}

var (
	newPerson     = newRow(5, "eve", 7)     // has a key that the table people lacks
	renamedPerson = row{ID: 2, Name: "bob"} // has a key that the table people has
)

// A state is everything that effects may change. Its rows are sorted, because a database has no order.
type state struct {
	tables map[string][]row
	files  map[string]string
}

func initialState() state {
	return state{
		tables: map[string][]row{people: initialPeople()},
		files:  map[string]string{"docs/a.txt": "alpha", "docs/b.txt": "bravo!", "docs/empty.txt": "", "docs/sub/c d.pdf": "\x00\xff\r\n"},
	}
}

func initialPeople() []row {
	return []row{newRow(1, "ada", 30), newRow(2, "it's", -5), {ID: 3, Name: "50%"}, newRow(4, "zoë", 30)}
}

func newRow(id int64, name string, score int64) row { return row{id, name, notNull(score)} }

func notNull[T any](value T) sql.Null[T] { return sql.Null[T]{V: value, Valid: true} }

func rowsOf[T any](rows ...T) array.RecordReader { return connector.FromSlice(rows) }

func sortedRows(rows []row) []row {
	return slices.SortedFunc(slices.Values(rows), func(a, b row) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Name, b.Name)) })
}

func writeFile(path, content string) effects.WriteFile {
	return effects.WriteFile{Path: path, Content: strings.NewReader(content)}
}
