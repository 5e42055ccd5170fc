"""pyiceberg as a peer, on local files only. Each command prints nothing but its answer."""

import datetime as dt
import decimal
import sys
import uuid
import warnings

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import StaticTable
from pyiceberg.types import LongType, StringType

warnings.simplefilter("ignore")


def dump(*arguments):
    """Takes triples of a metadata file, a filter and a Parquet file to write the rows to."""
    for metadata, where, out in zip(*[iter(arguments)] * 3):
        pq.write_table(StaticTable.from_metadata(metadata).scan(where).to_arrow(), out)


def catalog(root):
    made = SqlCatalog("test", uri=f"sqlite:///{root}/catalog.db", warehouse=f"file://{root}")
    made.create_namespace("db")
    return made


def rows(ids):
    return pa.table({
        "id": pa.array(ids, pa.int32()),
        "a": [None if i % 4 == 0 else f"zoë {i % 3}" for i in ids],
        "b": [i / 4 for i in ids],
        "at": [dt.datetime(1969, 12, 30, tzinfo=dt.UTC) + dt.timedelta(hours=7 * i) for i in ids],
        "price": pa.array([decimal.Decimal(i - 5) / 100 for i in ids], pa.decimal128(9, 2)),
        "token": pa.array([uuid.UUID(int=i << 122).bytes for i in ids], pa.uuid()),
        "code": pa.array([bytes([i, 255]) for i in ids], pa.binary(2)),
        "tags": [[{"n": i}] * (i % 3) for i in ids],
        "counts": pa.array([[("k", i)] for i in ids], pa.map_(pa.string(), pa.int64())),
    })


def write(root):
    """Makes a table of each version with a history, and prints each of its metadata files."""
    tables = catalog(root)
    for version in "12":
        table = tables.create_table(f"db.v{version}", rows([1]).schema, location=f"file://{root}/v{version}", properties={"format-version": version})

        def evolve():
            with table.update_schema() as schema:
                schema.rename_column("a", "c").delete_column("b").update_column("id", LongType())
            with table.update_schema() as schema:
                schema.add_column("b", StringType())

        for step in [
            lambda: table.append(rows(range(10))),
            lambda: table.update_spec().add_identity("a").add_identity("price").commit(),
            lambda: table.append(rows(range(30, 40))),
            lambda: table.delete("id in (3, 33)"),
            evolve,
        ]:
            step()
            print(table.metadata_location)


def take_over(root, metadata):
    """Registers a table, and commits to it."""
    catalog(root).register_table("db.t", metadata).delete("id = 1")


def append_again(root, metadata):
    """Registers a table, appends a copy of its rows, and prints the new metadata file."""
    table = catalog(root).register_table("db.t", metadata)
    table.append(table.scan().to_arrow())
    print(table.metadata_location)


globals()[sys.argv[1]](*sys.argv[2:])
