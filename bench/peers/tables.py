"""Reading and writing whole tables."""

import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq

from variants import db, query, reading, schemas, writing


def rewrite_parquet(r):
    """Makes an input: Snappy, in row groups of the size that DuckDB and Polars write."""
    pq.write_table(pq.read_table(r.path), r.path, compression="snappy", row_group_size=122_880)


def read_csv(r):
    arrow, polars, duckdb_types = schemas(r.columns)
    options = dict(
        parse_options=pa.csv.ParseOptions(newlines_in_values="quoted" in r.path),
        convert_options=pa.csv.ConvertOptions(column_types=arrow, strings_can_be_null=True, null_values=[""]),
    )
    yield reading("pyarrow", r, lambda: pa.csv.read_csv(r.path, **options))
    yield reading("pyarrow", r, lambda: pa.csv.open_csv(r.path, **options))
    yield reading("Polars", r, lambda: pl.read_csv(r.path, schema=polars))
    yield reading("Polars", r, lambda: pl.scan_csv(r.path, schema=polars).collect(engine="streaming"))
    yield reading("Polars", r, lambda: times_from_text(pl.scan_csv, r.path, polars))
    yield reading("DuckDB", r, lambda: query(
        "FROM read_csv(?, columns = ?, header = true, auto_detect = false, quote = '\"', escape = '\"')", r.path, duckdb_types))


def times_from_text(scan, path, schema):
    """Reads dates as text and parses them by a known format, which Polars may do faster.

    In JSON it reads a decimal only by way of a float.
    """
    formats = {pl.Date: "%Y-%m-%d", pl.Datetime: "%Y-%m-%dT%H:%M:%SZ"}
    times = {name: kind for name, kind in schema.items() if kind.is_temporal()}
    parsed = [pl.col(name).str.strptime(kind, formats[kind.base_type()]) for name, kind in times.items()]
    decimals = {name: kind for name, kind in schema.items() if kind.is_decimal() and scan is pl.scan_ndjson}
    parsed += [pl.col(name).cast(kind) for name, kind in decimals.items()]
    loose = {**schema, **dict.fromkeys(times, pl.String), **dict.fromkeys(decimals, pl.Float64)}
    return scan(path, schema=loose).with_columns(parsed).collect(engine="streaming")


def read_jsonl(r):
    arrow, polars, duckdb_types = schemas(r.columns)
    # pyarrow reads a date only by way of a timestamp.
    loose = pa.schema([f.with_type(pa.timestamp("s")) if f.type == pa.date32() else f for f in arrow])
    yield reading("pyarrow", r, lambda: pa.json.read_json(r.path, parse_options=pa.json.ParseOptions(explicit_schema=loose)).cast(arrow))
    yield reading("Polars", r, lambda: pl.read_ndjson(r.path, schema=polars))
    yield reading("Polars", r, lambda: times_from_text(pl.scan_ndjson, r.path, polars))
    yield reading("DuckDB", r, lambda: query("FROM read_json(?, columns = ?, format = 'newline_delimited')", r.path, duckdb_types))


def read_parquet(r):
    if r.numbers:
        low, high = r.numbers
        yield reading("pyarrow", r, lambda: pq.read_table(r.path, filters=[("id", ">=", low), ("id", "<=", high)]))
        yield reading("Polars", r, lambda: pl.scan_parquet(r.path).filter(pl.col("id").is_between(low, high)).collect())
        yield reading("DuckDB", r, lambda: query(f"FROM read_parquet(?) WHERE id BETWEEN {low} AND {high}", r.path))
        return
    yield reading("pyarrow", r, lambda: pq.read_table(r.path))
    yield reading("Polars", r, lambda: pl.read_parquet(r.path))
    yield reading("Polars", r, lambda: pl.scan_parquet(r.path).collect(engine="streaming"))
    yield reading("DuckDB", r, lambda: query("FROM read_parquet(?)", r.path))


DUCKDB_FORMATS = {"csv": "csv", "jsonl": "json", "parquet": "parquet, COMPRESSION snappy"}


def copy(source, path, extension):
    db.execute(f"COPY ({source}) TO {literal(path)} (FORMAT {DUCKDB_FORMATS[extension]})")


def literal(text):
    return "'" + text.replace("'", "''") + "'"


def write(r, extension, with_polars, with_pyarrow=None):
    """Each peer starts from the rows in its own memory."""
    table, frame = pq.read_table(r.path), pl.read_parquet(r.path)
    db.execute("CREATE OR REPLACE TABLE rows AS FROM read_parquet(?)", [r.path])
    yield writing("Polars", r, extension, lambda path: with_polars(frame, path))
    yield writing("DuckDB", r, extension, lambda path: copy("FROM rows", path, extension))
    if with_pyarrow:
        yield writing("pyarrow", r, extension, lambda path: with_pyarrow(table, path))


def write_csv(r):
    return write(r, "csv", pl.DataFrame.write_csv, pa.csv.write_csv)


def write_jsonl(r):
    return write(r, "jsonl", pl.DataFrame.write_ndjson)


def write_parquet(r):
    return write(r, "parquet", lambda frame, path: frame.write_parquet(path, compression="snappy"), pq.write_table)


def copy_to(r, extension, sink):
    yield writing("Polars", r, extension, lambda path: sink(pl.scan_parquet(r.path), path))
    yield writing("DuckDB", r, extension, lambda path: copy(f"FROM read_parquet({literal(r.path)})", path, extension))


def copy_to_csv(r):
    return copy_to(r, "csv", pl.LazyFrame.sink_csv)


def copy_to_jsonl(r):
    return copy_to(r, "jsonl", pl.LazyFrame.sink_ndjson)


def copy_to_parquet(r):
    return copy_to(r, "parquet", lambda frame, path: frame.sink_parquet(path, compression="snappy"))
