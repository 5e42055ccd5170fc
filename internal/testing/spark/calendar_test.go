package spark_test

import (
	"errors"
	"testing"
	"time"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
	"github.com/berthdata/berth/internal/testing/arrowtest"
)

func (s session) hasALegacyCalendar(t *testing.T) {
	write := func(mode, value string) folder {
		f := s.newFolder(t)
		for _, setting := range []string{"datetimeRebaseModeInWrite", "int96RebaseModeInWrite"} {
			_, err := s.ask("sql", "SET spark.sql.parquet."+setting+" = "+mode)
			f.must(err)
		}
		_, err := s.ask("write", f.path, "SELECT 1 AS id, "+value+" AS at")
		f.must(err)
		return f
	}
	for _, value := range []string{"DATE'0001-01-01'", "array(DATE'1582-10-04')", "TIMESTAMP'1800-01-01 00:00:00Z'"} {
		if _, err := arrowtest.Rows(write("LEGACY", value).read(connector.Scan{})); !errors.Is(err, connector.ErrUnsupported) {
			t.Errorf("%s: got %v", value, err)
		}
	}

	f := write("LEGACY", "DATE'1582-10-15'")
	rows, err := arrowtest.Rows(f.read(connector.Scan{}))
	f.must(err)
	arrowtest.EqualRows(t, []string{"1 | 1582-10-15"}, rows)
	type row struct {
		ID int64
		At time.Time `berth:"at,date"`
	}
	if _, err := f.berth.Preview(t.Context(), effects.UpsertRows{Table: "t", Rows: connector.FromSlice([]row{{ID: 1}})}); !errors.Is(err, connector.ErrUnsupported) {
		t.Errorf("writing the year 1: got %v", err)
	}

	rows, err = arrowtest.Rows(write("CORRECTED", "DATE'0001-01-01'").read(connector.Scan{}))
	f.must(err)
	arrowtest.EqualRows(t, []string{"1 | 0001-01-01"}, rows)
}
