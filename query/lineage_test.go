package query_test

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/formats"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
	"github.com/berthdata/berth/query"
)

func TestCellsThatPassThroughContainersOrUnknownOperatorsAreNotReformatted(t *testing.T) {
	p := newFixture(t, map[string]local.Table{"t": {Path: "t.csv"}}, localtest.Files{
		"t.csv": "val\nx\n", "u.csv": "id,a,b\n1,1.10,2.50\n", "canonical.csv": "id,a,b\n1,1.5,2.5\n",
	})
	const correlated = "(SELECT (SELECT max(a) FROM 'u.csv' AS i WHERE i.id >= o.id) AS a FROM 'u.csv' AS o)"
	for _, rows := range []string{
		"SELECT val FROM (UNPIVOT 'u.csv' ON a, b INTO NAME k VALUE val)",
		"SELECT val FROM 'u.csv' UNPIVOT (val FOR k IN (a, b))",
		"SELECT unnest([a, b]) FROM 'u.csv'",
		"SELECT x FROM 'u.csv', unnest([a, b]) AS l(x)",
		"SELECT [a, b][1] FROM 'u.csv'",
		"SELECT ({'x': a}).x FROM 'u.csv'",
		"SELECT map_values(MAP {'x': a})[1] FROM 'u.csv'",
		"SELECT list_sort(list(a))[1] FROM 'u.csv'",
		"SELECT list_transform([id], lambda x: a)[1] FROM 'u.csv'",
		"SELECT quantile_disc(a, 0.5) FROM 'u.csv'",
		"SELECT nullif(a, 0) FROM 'u.csv'",
		"FROM " + correlated,
		"SELECT 'x' UNION ALL FROM " + correlated,
		"SELECT \"1\" FROM (PIVOT 'u.csv' ON id IN (1) USING first(a))",
	} {
		_, err := query.Preview(t.Context(), "INSERT INTO local.t "+rows, p.opts)
		if !errors.Is(err, connector.ErrInvalid) || !strings.Contains(err.Error(), `"1.10" into "1.1"`) {
			t.Errorf("%s: got %v, want a refusal that names the cell", rows, err)
		}
	}
	p.apply("INSERT INTO local.t SELECT unnest([a, b]) FROM 'canonical.csv'")
	p.apply("INSERT INTO local.t SELECT len([a, b]) FROM 'u.csv'")
	p.apply("INSERT INTO local.t SELECT val FROM (UNPIVOT read_csv('u.csv', all_varchar = true) ON a, b INTO NAME k VALUE val)")
	p.WantFiles("t.csv", localtest.Files{"t.csv": "val\nx\n1.5\n2.5\n2\n1.10\n2.50\n"})
}

type scannedCode struct{ text string }

func (c *scannedCode) Scan(value any) error        { c.text = fmt.Sprint(value); return nil }
func (c scannedCode) Value() (driver.Value, error) { return c.text, nil }

func firstOf[T any](p *fixture, program string) (first T, err error) {
	rows, err := query.Read(p.t.Context(), program, p.opts)
	if err != nil {
		return first, err
	}
	for first, err = range connector.Rows[T](rows) {
		break
	}
	return first, err
}

func TestAScannerThatKeepsTextGetsTheCellOrAnError(t *testing.T) {
	p := newFixture(t, nil, localtest.Files{"c.csv": "v\n1.10\n"})
	if code, err := firstOf[scannedCode](p, "FROM 'c.csv'"); err != nil || code.text != "1.10" {
		t.Errorf("passed along: got %q, %v", code.text, err)
	}
	if code, err := firstOf[scannedCode](p, "FROM 'c.csv' WHERE v > 1"); !errors.Is(err, connector.ErrInvalid) {
		t.Errorf("filtered: got %q, %v, want a refusal", code.text, err)
	}
	if number, err := firstOf[connector.Number](p, "FROM 'c.csv' WHERE v > 1"); err != nil || number != "1.1" {
		t.Errorf("a Number: got %q, %v", number, err)
	}
}

func TestTheTimezoneOfASourceAppliesThroughSQL(t *testing.T) {
	const zoned, nine = "read_csv('tz.csv', timezone = 'Europe/Oslo')", "2024-03-25T09:00:00Z\n"
	newZonedFixture := func(t *testing.T) *fixture {
		return newFixture(t, map[string]local.Table{
			"src": {Path: "tz.csv", Options: formats.Options{Timezone: "Europe/Oslo"}},
			"z":   {Path: "z.csv", Options: formats.Options{Columns: connector.Columns{{Name: "t", Type: connector.Timestamp}}}},
		}, localtest.Files{
			"tz.csv": "t\n2024-03-25 10:00:00\n", "z.csv": "t\n", "day.csv": "t\n2024-03-25\n",
			"mixed.csv": "t\n2024-03-25 10:00:00\n2024-03-25 09:00:00Z\n",
		})
	}
	for rows, want := range map[string]string{
		"FROM " + zoned:  nine,
		"FROM local.src": nine,
		"FROM 'tz.csv'":  "2024-03-25T10:00:00Z\n",
		"FROM read_csv('*z.csv', timezone = 'Europe/Oslo')":                                                   nine,
		"FROM read_csv('mixed.csv', timezone = 'Europe/Oslo')":                                                nine + nine,
		"FROM read_csv('day.csv', timezone = 'Europe/Oslo')":                                                  "2024-03-24T23:00:00Z\n",
		"FROM local.src UNION ALL SELECT TIMESTAMPTZ '2024-03-25 09:00:00Z'":                                  nine + nine,
		"FROM read_csv('tz.csv', timezone = 'Europe/Oslo', types = {'t': 'TIMESTAMPTZ'}) WHERE t IS NOT NULL": nine,
	} {
		t.Run(rows, func(t *testing.T) {
			p := newZonedFixture(t)
			p.apply("INSERT INTO local.z " + rows)
			p.WantFiles("z.csv", localtest.Files{"z.csv": "t\n" + want})
		})
	}
	p := newZonedFixture(t)
	rows, err := query.Read(t.Context(), "FROM local.src", p.opts)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Release()
	wrapped := struct{ *connector.Reader }{rows}
	if err := connector.RequestTypes(wrapped, connector.TypeRequest{Column: "t", Type: connector.Timestamp}); !errors.Is(err, connector.ErrInvalid) {
		t.Errorf("a wrapped reader: got %v, want a refusal", err)
	}
	for _, rows := range []string{"FROM local.src WHERE t > '2024-01-01'", "SELECT max(t) FROM local.src", "SELECT t + INTERVAL 1 DAY FROM local.src"} {
		if _, err := query.Preview(t.Context(), "INSERT INTO local.z "+rows, p.opts); !errors.Is(err, connector.ErrInvalid) || !strings.Contains(err.Error(), "TIMESTAMPTZ") {
			t.Errorf("%s: got %v, want a refusal with advice", rows, err)
		}
	}
}
