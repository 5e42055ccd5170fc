"""Iceberg tables, through pyiceberg with a SQLite catalog on local files."""

import glob
import os
import shutil

import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import StaticTable

from variants import Variant, reading, sync


def create(folder, schema):
    shutil.rmtree(folder, ignore_errors=True)
    os.makedirs(folder)
    catalog = SqlCatalog("bench", uri=f"sqlite:///{folder}/catalog.db", warehouse=folder)
    catalog.create_namespace("db")
    return catalog, catalog.create_table("db.t", schema, location=folder)


def make(r):
    """Makes an input beside the Parquet file, in pyiceberg's own layout and in ten appends."""
    rows = pq.read_table(r.path)
    _, table = create(r.path + ".pyiceberg", rows.schema)
    step = -(-len(rows) // 10)
    for first in range(0, len(rows), step):
        table.append(rows.slice(first, step))


def scan(r):
    newest = max(glob.glob(f"{r.path}/metadata/*.metadata.json"), key=os.path.getmtime)
    options = {"row_filter": f"id = {r.numbers[0]}"} if r.numbers else {}
    yield reading("pyiceberg", r, lambda: StaticTable.from_metadata(newest).scan(**options).to_arrow())
    yield reading("pyiceberg", r, lambda: StaticTable.from_metadata(newest).scan(**options).to_arrow_batch_reader())


def append(r):
    """Appends to a table that has some snapshots. pyiceberg syncs nothing, so its new files are synced here."""
    rows, folder = pq.read_table(r.path), f"{r.out}-pyiceberg"
    catalog, table = create(folder, rows.schema)
    for _ in range(r.numbers[0]):
        table.append(rows)
    folders, synced = [f"{folder}/data", f"{folder}/metadata"], set()

    def sync_new():
        for name in folders:
            for path in {f"{name}/{file}" for file in os.listdir(name)} - synced:
                sync(path)
                synced.add(path)
            sync(name)

    def run():
        catalog.load_table("db.t").append(rows)
        sync_new()

    sync_new()
    yield Variant("pyiceberg", run, lambda: folder)
