"""A join and an aggregate, by DuckDB on its own readers. Its connection is already open."""

from tables import literal
from variants import query, reading, schemas

TOTALS = """SELECT c.segment, COUNT(*) AS orders, SUM(o.amount) AS total
FROM {} AS o JOIN {} AS c ON o.customer_id = c.id
WHERE o.status = 'open' GROUP BY c.segment ORDER BY total DESC"""


def totals_csv(r):
    def csv(path, columns):
        return f"read_csv({literal(path)}, columns = {schemas(columns)[2]}, header = true, auto_detect = false)"

    sql = TOTALS.format(csv(r.path, r.columns), csv(r.second, {"id": "int64", "name": "string", "segment": "string"}))
    yield reading("DuckDB", r, lambda: query(sql))


def totals_parquet(r):
    sql = TOTALS.format(*(f"read_parquet({literal(path)})" for path in (r.path, r.second)))
    yield reading("DuckDB", r, lambda: query(sql))
