package query_test

import (
	"testing"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/local/localtest"
)

func TestPipes(t *testing.T) {
	p := shop(t)
	const joined = "FROM local.orders o JOIN local.customers c ON o.customer_id = c.id |> ORDER BY o.id "
	for program, want := range map[string]string{
		"FROM orders |> WHERE id > 10 |> WHERE id < 12 OR id = 10 |> SELECT id":                                   "id; 11",
		"FROM orders |> LIMIT 2 |> WHERE id > 10 |> SELECT orders.id":                                             "id; 11",
		"FROM orders |> LIMIT 3 |> ORDER BY id DESC |> LIMIT 1 OFFSET 1 |> SELECT id":                             "id; 11",
		"FROM orders |> ORDER BY id DESC |> SELECT -id AS id":                                                     "id; -13; -12; -11; -10",
		"FROM orders |> LIMIT 2 |> AGGREGATE COUNT(*) AS n":                                                       "n; 2",
		"FROM orders |> LIMIT 2 |> EXTEND COUNT(*) OVER () AS n |> SELECT n":                                      "n; 2; 2",
		"FROM orders |> ORDER BY id DESC |> AGGREGATE list(id) AS ids":                                            "ids; [13,12,11,10]",
		"FROM log |> EXTEND n + 1 AS m |> SET n = m * 2, what = 'x' |> RENAME m AS k":                             "n,what,k; 4,x,2",
		"FROM log AS l |> SET n = 5 |> DROP what |> EXTEND l.n AS was, l.what":                                    "n,was,what; 5,1,start",
		"FROM log l |> EXTEND 2 AS m |> SELECT *, l.n + 1 AS k":                                                   "n,what,m,k; 1,start,2,2",
		"FROM log l |> EXTEND 2 AS m |> SELECT * EXCLUDE (what), l.n + 1 AS k":                                    "n,m,k; 1,2,2",
		"FROM orders |> SELECT status |> DISTINCT |> ORDER BY status DESC":                                        "status; paid; open",
		"FROM orders |> AGGREGATE SUM(id) AS s GROUP AND ORDER BY status":                                         "status,s; open,33; paid,13",
		"FROM orders |> AGGREGATE GROUP BY id % 2 AS odd DESC":                                                    "odd; 1; 0",
		"FROM orders |> WHERE id > 10 |> WHERE row_number() OVER (ORDER BY id) = 1 |> SELECT id":                  "id; 11",
		"FROM orders |> WHERE id = 11 |> RIGHT JOIN customers c ON customer_id = c.id |> AGGREGATE COUNT(*) AS n": "n; 3",
		"FROM orders |> SELECT id AS k |> AS a |> JOIN orders b ON a.k = b.id + 3 |> SELECT a.k, b.id":            "k,id; 13,10",
		joined + "|> EXTEND 1 AS one |> WHERE c.id = 1 |> SELECT o.id, c.id AS customer":                          "id,customer; 10,1; 13,1",
		joined + "|> LIMIT 1 |> EXTEND 1 AS one |> SELECT c.*":                                                    "id,name,segment,notes; 1,Ada,retail,buys weekly",
		"SELECT 1 AS n UNION ALL SELECT 2 |> AGGREGATE MAX(n) AS n":                                               "n; 2",
		"WITH big AS (FROM orders |> WHERE amount > 6) FROM big |> JOIN big b USING (id) |> AGGREGATE SUM(id) n":  "n; 24",
		"SELECT (FROM orders |> AGGREGATE MIN(id)) AS least, r'\\d|>' AS raw -- |> LIMIT 0":                       `least,raw; 10,\d|>`,
		"PIVOT orders ON status USING COUNT(*) GROUP BY customer_id |> WHERE customer_id = 1":                     "customer_id,open,paid; 1,1,1",
		"FROM (DESCRIBE log) |> SELECT column_name":                                                               "column_name; n; what",
		"FROM log |> SERIALIZE jsonl AS body |> SELECT decode(body) AS text":                                      "text; {\"n\":1,\"what\":\"start\"}\n",
	} {
		p.want(program, want)
	}
	p.refuses("FROM log |> RENAME nope AS x", connector.ErrInvalid, "nope")
	p.want("FROM log |> RENAME n AS what, what AS n", "what,n; 1,start")
	p.refuses("FROM log |> RENAME n AS what", connector.ErrInvalid, `already a column "what"`)
	p.refuses("FROM log |> EXTEND n + 1 AS N |> SELECT n", connector.ErrInvalid, `already a column "N"`)
	p.refuses("FROM log |> DROP nope", connector.ErrInvalid, "nope")
	p.refuses("FROM log |> SET nope = 1", connector.ErrInvalid, "nope")
	p.refuses("FROM log l |> SELECT n |> WHERE l.n = 1", connector.ErrInvalid, `"l"`)
}

func TestEachOperatorNeedsItsPipe(t *testing.T) {
	p := shop(t)
	p.refuses("FROM orders |> ORDER BY id LIMIT 2 |> WHERE id > 10", connector.ErrInvalid, "LIMIT cannot be a part of ORDER")
	p.refuses("FROM orders |> CROSS JOIN log LIMIT 1 |> EXTEND COUNT(*) OVER () AS c", connector.ErrInvalid, "starts with |>")
}

func TestAggregateKeys(t *testing.T) {
	p := shop(t)
	p.refuses("FROM orders |> AGGREGATE COUNT(*) GROUP BY 3", connector.ErrInvalid, "not by a position")
	p.want("FROM orders |> AGGREGATE percentile_disc(0.5) WITHIN GROUP (ORDER BY id) AS mid GROUP AND ORDER BY status", "status,mid; open,11; paid,13")
}

func TestOrderByPositionCountsVisibleColumns(t *testing.T) {
	shop(t).want("FROM range(3) r(n) |> EXTEND 1 AS a |> EXTEND -n AS b |> ORDER BY 3 |> SELECT r.n", "n; 2; 1; 0")
}

func TestWhereFindsAWindowInBrackets(t *testing.T) {
	shop(t).want("FROM orders |> WHERE abs(id - max(id) OVER ()) = 1 |> SELECT id", "id; 12")
}

func TestOrderLastsUntilAJoinOrAggregate(t *testing.T) {
	p := shop(t)
	for _, steps := range []string{
		"EXTEND COUNT(*) OVER (PARTITION BY n % 3 ORDER BY n) AS c |> SET c = 1 |> SELECT r.n",
		"SELECT n, lag(n) OVER (ORDER BY n) AS c |> DROP c",
		"WHERE rank() OVER (ORDER BY n) > 1 |> WHERE rank() OVER (ORDER BY n) > 1",
		"SELECT n |> WHERE n % 5 IN (FROM range(100000))",
		"DISTINCT",
		"SELECT DISTINCT n",
	} {
		p.want("FROM range(30000) r(n) |> ORDER BY n DESC |> "+steps+" |> LIMIT 2", "n; 29999; 29998")
	}
	p.want("FROM orders |> SELECT id, status |> ORDER BY id DESC |> SELECT DISTINCT ON (status) *", "id,status; 13,paid; 12,open")
	p.want("FROM orders ORDER BY id DESC |> SELECT id, rank() OVER (ORDER BY id) AS r |> LIMIT 1", "id,r; 13,4")
	p.want("FROM orders |> AGGREGATE SUM(id) AS s DESC GROUP BY status |> EXTEND rank() OVER (ORDER BY s) AS r |> LIMIT 1", "status,s,r; open,33,2")
}

func TestARepeatedNameIsNeverGuessed(t *testing.T) {
	p := shop(t)
	const joined = "FROM orders o JOIN customers c ON customer_id = c.id "
	for _, program := range []string{
		joined + "|> LIMIT 2 |> EFFECT DELETE local.customers ID id",
		joined + "|> EXTEND 1 AS one |> WHERE id = 1",
		joined + "|> AS j |> SELECT id",
		joined + "WHERE TRUE |> SELECT id",
	} {
		p.refuses(program, connector.ErrInvalid, `several columns are named "id"`)
	}
	p.refuses(joined+"|> SET id = 0", connector.ErrInvalid, "Ambiguous")
	p.refuses("FROM orders |> EXTEND round(amount) amount |> SELECT amount", connector.ErrInvalid, `named "amount"`)
	p.want(joined+"|> RENAME c.id AS k |> WHERE id = 11 |> SELECT id, k", "id,k; 11,2")
	p.want(joined+"|> EXTEND 1 AS one |> WHERE id = 11 |> SELECT id_1", "id_1; 2")
	p.Write(localtest.Files{"phones.csv": "tel,Tel_1\n1,2\n"})
	p.want("FROM 'phones.csv' |> EXTEND 1 AS one |> SELECT tel", "tel; 1")
}

func TestAnAliasDoesNotHideAColumn(t *testing.T) {
	shop(t).refuses(`FROM (SELECT 1 AS id, '{"id":7}'::JSON AS t) t |> EXTEND 1 AS x |> SELECT t.id`, connector.ErrInvalid, "another alias")
}

func TestWhereDoesNotSeeALaterColumn(t *testing.T) {
	p := shop(t)
	p.want("FROM orders |> WHERE EXISTS (FROM log |> WHERE n = customer_id |> SELECT 1 AS customer_id) |> SELECT id |> ORDER BY id", "id; 10; 13")
	p.refuses("FROM orders |> WHERE k > 12 |> SELECT id AS k", connector.ErrInvalid, `"k"`)
}
