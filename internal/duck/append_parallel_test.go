package duck

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	driver "github.com/duckdb/duckdb-go/v2"

	"github.com/berthdata/berth/internal/testing/arrowtest"
)

// The rows fill several row buffers, and their batches end anywhere in a vector.
func TestManyRowsGoInInTheirOrder(t *testing.T) {
	db, err := OpenFile(driver.GetInstanceCache(), filepath.Join(t.TempDir(), "bulk.duckdb"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	const many = `SELECT range::INTEGER AS n, CASE WHEN range % 7 > 0 THEN repeat('é', range % 19) END AS "it's text", range % 3 = 0 AS b,
		CASE WHEN range % 5 > 0 THEN [range, NULL][:range % 3] END AS list, CASE WHEN range % 11 > 0 THEN {a: range::VARCHAR} END AS record,
		(range / 8)::DECIMAL(12, 3) AS amount, to_json(range) AS json, make_timestamp_ns(range) AS moment FROM range(300000) WHERE range % 101 > 0`
	mem := arrowtest.Allocator(t)
	result, err := db.Query(t.Context(), many, mem)
	if err != nil {
		t.Fatal(err)
	}
	var batches []arrow.RecordBatch
	for batch, err := result.Next(); err == nil; batch, err = result.Next() {
		defer batch.Release()
		batches = append(batches, batch)
	}
	result.Close()
	rows, _ := array.NewRecordReader(result.Schema, batches)
	defer rows.Release()
	if err := errors.Join(db.Exec(t.Context(), "CREATE TABLE want AS "+many), db.Exec(t.Context(), "CREATE TABLE got AS FROM want LIMIT 0"),
		db.Exec(t.Context(), "BEGIN"), db.Append(t.Context(), "INSERT INTO got", rows), db.Exec(t.Context(), "COMMIT")); err != nil {
		t.Fatal(err)
	}
	same, err := db.Text(t.Context(), "SELECT concat(count(*), ' ', count_if(got IS NOT DISTINCT FROM want)) FROM got POSITIONAL JOIN want")
	if same != "297029 297029" || err != nil {
		t.Errorf("the rows, and those in their places, number %s, %v", same, err)
	}
}
