package duckdb

import (
	"context"
	"errors"
	"regexp"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
	"github.com/berthdata/berth/internal/arrowutil/column"
	"github.com/berthdata/berth/internal/duck"
)

// A conn is a [database.Querier] for the embedded DuckDB.
type conn struct{ db *duck.DB }

func (cn conn) Exec(ctx context.Context, sql string) error { return classify(cn.db.Exec(ctx, sql)) }

func (cn conn) Modify(ctx context.Context, sql string) (int64, error) {
	changed, err := cn.db.Modify(ctx, sql)
	return changed, classify(err)
}

func (cn conn) Query(ctx context.Context, q database.Query) (database.Rows, error) {
	result, err := cn.db.Query(ctx, q.SQL, q.Mem)
	if err != nil {
		return nil, err
	}
	if q.Schema.NumFields() == result.Schema.NumFields() { // Structs that are wanted as such must not pass through JSON.
		result.Schema = withNestedFieldsOf(q.Schema, result.Schema)
	}
	return rows{result, q}, nil
}

// withNestedFieldsOf returns schema with the types of wanted wherever those are nested.
func withNestedFieldsOf(wanted, schema *arrow.Schema) *arrow.Schema {
	fields := schema.Fields()
	for i, field := range wanted.Fields() {
		if arrow.IsNested(field.Type.ID()) {
			fields[i].Type = field.Type
		}
	}
	return arrow.NewSchema(fields, nil)
}

type rows struct {
	*duck.Result
	query database.Query
}

func (r rows) Next() (arrow.RecordBatch, error) {
	batch, err := r.Result.Next()
	if err != nil {
		return nil, err
	}
	defer batch.Release()
	if r.query.Schema.NumFields() == 0 {
		return array.NewRecordBatch(r.query.Schema, nil, batch.NumRows()), nil
	}
	return column.ConvertBatch(r.query.Mem, batch, r.query.Schema)
}

// messagePrefixes anchors the patterns below at the start of a message, because a name or a value later in the
// message may contain any word.
const messagePrefixes = `^(Failed to (append|commit): |(TransactionContext|Constraint|Catalog) Error: )+`

var (
	conflicts = regexp.MustCompile(messagePrefixes +
		`(Conflict on |Transaction conflict|Attempting to modify table |(Catalog )?[Ww]rite-write conflict|\w+ with name .* already exists)`)
	duplicates = regexp.MustCompile(messagePrefixes + `(Duplicate key |PRIMARY KEY or UNIQUE constraint violation)`)
)

// classify turns DuckDB's errors for a write conflict and for a duplicate key into the errors that a
// [database.Session] must return for them.
func classify(err error) error {
	switch {
	case !errors.Is(err, connector.ErrInvalid):
		return err
	case conflicts.MatchString(err.Error()):
		return connector.Errorf(connector.ErrConflict, "%v", err)
	case duplicates.MatchString(err.Error()):
		return database.Duplicate(err.Error())
	}
	return err
}
