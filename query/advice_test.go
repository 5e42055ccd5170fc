package query_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/local/localtest"
	"github.com/berthdata/berth/query"
)

// call matches the table function that an error or a note advises.
var call = regexp.MustCompile(`read_\w+\(…, [^)]*\)`)

func TestAdviceIsWrittenAsSQLAndGivesTheRightRows(t *testing.T) {
	for _, c := range []struct{ file, content, selected, advised, want string }{
		{"late.csv", "n\n" + strings.Repeat("1\n", 600_000) + "2.5\n", "max(n) AS n", "sample_size = -1", "n; 2.5"},
		{"late.jsonl", strings.Repeat(`{"n":1}`+"\n", 150_000) + `{"n":2,"k":3}`, "max(COLUMNS(*))", "sample_size = -1", "n,k; 2,3"},
		{"total.csv", "k,n\na,1\nb,2\nTotal,3,all\n", "sum(n) AS n", "skip_footer = 1", "n; 3"},
		{"noted.csv", "k,n\na,1\nb,2\nTotal,3\n", "sum(n) AS n", "skip_footer = 1", "n; 3"},
		{"titles.tsv", "id\ttitle\n1\t\"Open\n2\t12\"\n", "count(title) AS n", "quote = ''", "n; 2"},
	} {
		t.Run(c.file, func(t *testing.T) {
			p := newFixture(t, nil, localtest.Files{c.file: c.content})
			said := p.errorAndNotes("SELECT * FROM '" + c.file + "'")
			advised := call.FindString(said)
			if !strings.Contains(advised, c.advised) {
				t.Fatalf("got %q, want advice with %s", said, c.advised)
			}
			p.want("SELECT "+c.selected+" FROM "+strings.Replace(advised, "…", "'"+c.file+"'", 1), c.want)
		})
	}
}

func TestAdviceWithoutAValueNamesTheOptionOfSQL(t *testing.T) {
	p := newFixture(t, nil, localtest.Files{"a.csv": "day,n\n03/04/2024,1\n04/05/2024,n/a\n05/06/2024,3\n"})
	for program, want := range map[string]string{
		"FROM 'a.csv'": "set read_csv's dateformat",
		"FROM read_csv('a.csv', types = {'n': 'BIGINT'})": "set read_csv's nullstr",
	} {
		if said := p.errorAndNotes(program); !strings.Contains(said, want) {
			t.Errorf("%s says %q, want %q", program, said, want)
		}
	}
	p.want("FROM read_csv('a.csv', dateformat = '%d/%m/%Y', nullstr = 'n/a') LIMIT 2", "day,n; 2024-04-03,1; 2024-05-04,")
}

// errorAndNotes runs a program, and returns its parse error, if any, and its notes.
func (p *fixture) errorAndNotes(text string) string {
	program, err := query.Prepare(p.t.Context(), text, p.opts)
	if err != nil {
		p.t.Fatal(err)
	}
	defer program.Close()
	rows, err := program.Rows(p.t.Context())
	if err == nil {
		defer rows.Release()
		for rows.Next() {
			continue
		}
		err = rows.Err()
	}
	if bad, ok := errors.AsType[*connector.ParseError](err); ok {
		return bad.Reason
	} else if err != nil {
		p.t.Fatal(err)
	}
	return strings.Join(program.Notes(), "\n")
}
