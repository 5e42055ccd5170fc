package ingest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berthdata/berth/local"
)

// If each grown file were searched for the earlier content of every other, the work would be quadratic.
func TestGrownFileIsComparedOnlyWithItsOwnDelivery(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(os.Mkdir(filepath.Join(root, "in"), 0o777))
	conn, err := local.Open(local.Config{Root: root})
	check(err)
	defer conn.Close()
	load := Load{Path: "in/*", Table: "loaded", Mode: Append, Settle: new(Duration)}
	var j *job
	for _, added := range []int{1, 2} {
		for i := range 20 { // Each file begins with all the shorter ones.
			check(os.WriteFile(filepath.Join(root, "in", fmt.Sprint(i, ".csv")), []byte("k\n"+strings.Repeat("1\n", i+added)), 0o666))
		}
		j = newJob(conn, destination{conn, load.LogTable()}, time.Now())
		check(j.execute(t.Context(), load, Options{}))
	}
	for _, f := range j.tables[0].files.all {
		if found := len(f.fingerprint.prefixes); found != 1 || f.Rows != 1 || f.comparedWith == nil {
			t.Errorf("%s was matched with %d deliveries and gave %d rows, want 1 and 1 from a single scan", f.Path, found, f.Rows)
		}
	}
}
