"""Reading a folder of files as one table, and loading it."""

import os

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset as ds

from tables import times_from_text
from variants import Variant, query, reading, schemas


def read_csv(r):
    arrow, polars, duckdb_types = schemas(r.columns)
    files = r.path + "/*/*.csv"
    options = pa.csv.ConvertOptions(column_types=arrow, strings_can_be_null=True, null_values=[""])
    yield reading("pyarrow", r, lambda: ds.dataset(r.path, schema=arrow, format=ds.CsvFileFormat(convert_options=options)).to_table())
    yield reading("Polars", r, lambda: pl.scan_csv(files, schema=polars).collect())
    yield reading("DuckDB", r, lambda: query(
        "FROM read_csv(?, columns = ?, header = true, auto_detect = false, quote = '\"', escape = '\"')", files, duckdb_types))


def read_jsonl(r):
    _, polars, duckdb_types = schemas(r.columns)
    files = r.path + "/*/*.jsonl"
    yield reading("Polars", r, lambda: times_from_text(pl.scan_ndjson, files, polars))
    yield reading("DuckDB", r, lambda: query("FROM read_json(?, columns = ?, format = 'newline_delimited')", files, duckdb_types))


def read_parquet(r):
    files = r.path + "/*/*.parquet"
    yield reading("pyarrow", r, lambda: ds.dataset(r.path).to_table())
    yield reading("Polars", r, lambda: pl.scan_parquet(files).collect())
    yield reading("DuckDB", r, lambda: query("FROM read_parquet(?)", files))


def load_into_duckdb(r):
    """Makes a database file with the same tracking columns as ours."""
    path = f"{r.out}.duckdb"

    def reset():
        if os.path.exists(path):
            os.remove(path)

    def run():
        with duckdb.connect(path) as db:
            db.execute("SET enable_progress_bar = false")
            db.execute(
                """CREATE TABLE t AS SELECT *, now() AS _file_modified, NULL::DATE AS _file_date, now() AS _loaded_at, false AS _deleted
                FROM read_csv(?, columns = ?, header = true, auto_detect = false, quote = '"', escape = '"', filename = '_file')""",
                [r.path + "/*/*.csv", schemas(r.columns)[2]])

    def result():
        with duckdb.connect(path) as db:
            return reading("DuckDB", r, lambda: db.table("t").select(*r.columns).to_arrow_table()).result()

    yield Variant("DuckDB", run, result, reset)
