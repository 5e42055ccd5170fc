"""What the jobs share: variants that read and write, and each peer's names for the column types."""

import os
import re
from dataclasses import dataclass
from typing import Callable

import duckdb
import polars as pl
import pyarrow as pa

db = duckdb.connect(config={"autoinstall_known_extensions": False})
db.execute("SET enable_progress_bar = false")


@dataclass
class Variant:
    peer: str
    run: Callable
    result: Callable  # returns the path of what run makes
    reset: Callable = lambda: None


def reading(peer, request, read):
    """A variant that returns a table, or a stream, whose batches are dropped as they come."""

    def run():
        rows = read()
        if isinstance(rows, pa.RecordBatchReader):
            for _ in rows:
                pass
        return rows

    def result():
        rows, path = read(), f"{request.out}-{peer}.arrows"
        table = rows.read_all() if isinstance(rows, pa.RecordBatchReader) else pa.table(rows)
        with pa.ipc.new_stream(path, table.schema) as stream:
            stream.write_table(table, max_chunksize=1 << 16)
        return path

    return Variant(peer, run, result)


def writing(peer, request, extension, write):
    """A variant that writes a new file at the path that it is given, which is then synced."""
    path = f"{request.out}-{peer}.{extension}"

    def run():
        write(path)
        sync(path)
        sync(os.path.dirname(path))

    def reset():
        if os.path.exists(path):
            os.remove(path)

    def result():
        reset()
        run()
        return path

    return Variant(peer, run, result, reset)


def sync(path):
    fd = os.open(path, os.O_RDONLY)
    os.fsync(fd)
    os.close(fd)


def arrow_type(name):
    if inner := re.fullmatch(r"array<(.*)>", name):
        return pa.list_(arrow_type(inner[1]))
    if digits := re.fullmatch(r"decimal\((\d+),(\d+)\)", name):
        return pa.decimal128(int(digits[1]), int(digits[2]))
    return {"date": pa.date32(), "timestamp(6)": pa.timestamp("us", "UTC")}.get(name) or pa.type_for_alias(name)


def schemas(columns):
    """Returns the columns for pyarrow, Polars and DuckDB."""
    schema = pa.schema([(name, arrow_type(kind)) for name, kind in columns.items()])
    relation = db.from_arrow(schema.empty_table())
    return schema, pl.from_arrow(schema.empty_table()).schema, dict(zip(relation.columns, map(str, relation.types)))


def query(sql, *parameters):
    return db.execute(sql, parameters).to_arrow_reader(1 << 17)
