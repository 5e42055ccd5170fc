"""Changes to tables. A peer writes the rows that stay to a new file."""

import polars as pl
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tables import copy, literal
from variants import schemas, writing


def without_keys(r, source):
    return f"FROM {source} WHERE id NOT IN ({', '.join(map(str, r.numbers))})"


def delete_from_parquet(r):
    stays = ~pl.col("id").is_in(r.numbers)
    sql = without_keys(r, f"read_parquet({literal(r.path)})")
    yield writing("Polars", r, "parquet", lambda path: pl.scan_parquet(r.path).filter(stays).sink_parquet(path, compression="snappy"))
    yield writing("Polars", r, "parquet", lambda path: pl.read_parquet(r.path).filter(stays).write_parquet(path, compression="snappy"))
    yield writing("DuckDB", r, "parquet", lambda path: copy(sql, path, "parquet"))
    yield writing("pyarrow", r, "parquet", lambda path: pq.write_table(pq.read_table(r.path, filters=~pc.field("id").isin(r.numbers)), path))


def delete_from_csv(r):
    """Only the key is parsed: the other cells pass as text, which is the fastest way."""
    stays = ~pl.col("id").is_in(r.numbers)
    _, polars, duckdb_types = schemas({name: kind if name == "id" else "string" for name, kind in r.columns.items()})
    sql = without_keys(r, f"read_csv({literal(r.path)}, columns = {duckdb_types}, header = true, auto_detect = false)")
    yield writing("Polars", r, "csv", lambda path: pl.scan_csv(r.path, schema=polars).filter(stays).sink_csv(path))
    yield writing("DuckDB", r, "csv", lambda path: copy(sql, path, "csv"))
