package query_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/local"
	"github.com/berthdata/berth/local/localtest"
	"github.com/berthdata/berth/query"
)

func TestAnAmbiguousNumberIsNotWrittenAsAGuess(t *testing.T) {
	const table, refused = "id;amount\n1;19,90\n", ""
	for program, want := range map[string]string{
		"INSERT INTO t SELECT id + 1, amount FROM 'in/*.csv'":                                                    refused,
		"INSERT INTO t SELECT id + 1, amount FROM inbox WHERE amount <> ''":                                      refused,
		"INSERT INTO t SELECT id + 1, amount FROM 'padded.csv'":                                                  refused,
		"INSERT INTO t SELECT id, amount FROM 'in/n.csv' ON CONFLICT DO UPDATE SET amount = excluded.amount":     refused,
		"UPDATE t SET amount = n.amount FROM 'in/n.csv' n WHERE n.id = t.id":                                     refused,
		"BEGIN; INSERT INTO t SELECT 2, amount FROM inbox; DELETE FROM t WHERE amount < (SELECT 0); COMMIT":      refused,
		"BEGIN; INSERT INTO inbox VALUES (2, 1, 'x'); INSERT INTO t SELECT 2, amount FROM inbox LIMIT 1; COMMIT": refused,
		"INSERT INTO t SELECT 2, amount FROM read_csv('in/n.csv', decimal_separator = ',')":                      table + "2;1500,0\n",
		"INSERT INTO t SELECT 2, amount::DOUBLE FROM 'in/n.csv'":                                                 table + "2;1,5\n",
		"INSERT INTO t FROM 'gaps.csv' WHERE amount <> 'none'":                                                   table + "2;1,125\n",
	} {
		t.Run(program, func(t *testing.T) {
			tables := map[string]local.Table{"t": {Path: "t.csv", Key: []string{"id"}}, "inbox": {Path: "in/n.csv"}}
			f := localtest.New(t, local.Config{Tables: tables}, localtest.Files{
				"t.csv": table, "in/n.csv": "id;code;amount\n1;1.10;1.500\n", "padded.csv": "id,amount\n1,12\n2,3.000\n", "gaps.csv": "id,amount\n2,1.125\n3,none\n",
			})
			opts := query.Options{Connections: connector.Connections{"local": f.Conn}}
			queryStrings(t, "SELECT amount FROM inbox", opts) // The connection now remembers that the column is text.
			plan, err := query.Preview(t.Context(), program, opts)
			if want == refused {
				if !errors.Is(err, connector.ErrInvalid) || !strings.Contains(err.Error(), "thousands mark") {
					t.Errorf("got %v, want a refusal", err)
				}
				return
			}
			if err == nil {
				_, err = f.Apply(t.Context(), plan)
			}
			if err != nil {
				t.Fatal(err)
			}
			f.WantFiles("t.csv", localtest.Files{"t.csv": want})
		})
	}
}
