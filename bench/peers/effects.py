"""Changes to tables. A peer writes the changed table to a new file."""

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


def csv_as_text(r):
    """Returns a schema for Polars and a source for DuckDB that parse only the key. The other cells pass as text, which is the fastest way."""
    _, polars, duckdb_types = schemas({name: kind if name == "id" else "string" for name, kind in r.columns.items()})
    return polars, f"read_csv({literal(r.path)}, columns = {duckdb_types}, header = true, auto_detect = false)"


def delete_from_csv(r):
    stays = ~pl.col("id").is_in(r.numbers)
    polars, source = csv_as_text(r)
    sql = without_keys(r, source)
    yield writing("Polars", r, "csv", lambda path: pl.scan_csv(r.path, schema=polars).filter(stays).sink_csv(path))
    yield writing("DuckDB", r, "csv", lambda path: copy(sql, path, "csv"))


def with_void_keys(r, source):
    return f"SELECT * REPLACE (CASE WHEN id IN ({', '.join(map(str, r.numbers))}) THEN 'void' ELSE status END AS status) FROM {source}"


def void_status(r):
    return pl.when(pl.col("id").is_in(r.numbers)).then(pl.lit("void")).otherwise(pl.col("status")).alias("status")


def update_parquet(r):
    sql = with_void_keys(r, f"read_parquet({literal(r.path)})")
    yield writing("Polars", r, "parquet", lambda path: pl.scan_parquet(r.path).with_columns(void_status(r)).sink_parquet(path, compression="snappy"))
    yield writing("Polars", r, "parquet", lambda path: pl.read_parquet(r.path).with_columns(void_status(r)).write_parquet(path, compression="snappy"))
    yield writing("DuckDB", r, "parquet", lambda path: copy(sql, path, "parquet"))


def update_csv(r):
    polars, source = csv_as_text(r)
    sql = with_void_keys(r, source)
    yield writing("Polars", r, "csv", lambda path: pl.scan_csv(r.path, schema=polars).with_columns(void_status(r)).sink_csv(path))
    yield writing("DuckDB", r, "csv", lambda path: copy(sql, path, "csv"))
