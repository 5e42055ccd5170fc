"""pyarrow and DuckDB as peers of a Parquet file whose columns are altered. A failed check raises an exception."""

import base64
import datetime as dt
import decimal
import json
import sys

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 300
SPARK_KEY = b"org.apache.spark.sql.parquet.row.metadata"


def table():
    ids = range(ROWS)
    columns = {
        "secret": pa.array([f"hidden {i % 7}" for i in ids]).dictionary_encode(),
        "id": pa.array(ids, pa.int32()),
        "small": pa.array([i % 100 for i in ids], pa.int8()),
        "name": pa.array([None if i % 5 == 0 else f"n{i}" for i in ids], pa.large_string()),
        "wait": pa.array(ids, pa.duration("ms")),
        "at": pa.array(ids, pa.timestamp("ms", "Europe/Berlin")),
        "point": pa.array([{"x": i, "tags": ["a"] * (i % 3)} for i in ids], pa.struct([("x", pa.int16()), ("tags", pa.list_(pa.string()))])),
        "counts": pa.array([[("k", i)] for i in ids], pa.map_(pa.string(), pa.int64())),
        "day": pa.array([dt.date(2024, 1, 1)] * ROWS),
    }
    fields = [pa.field(name, values.type, name != "small", {"PARQUET:field_id": str(i + 1)}) for i, (name, values) in enumerate(columns.items())]
    described = [{"name": name, "field_name": name, "pandas_type": "int8", "numpy_type": "int8", "metadata": None} for name in columns]
    return pa.table(list(columns.values()), schema=pa.schema(fields, {
        "owner": "finance",
        "pandas": json.dumps({"index_columns": ["id"], "columns": described}),
        SPARK_KEY: json.dumps({"type": "struct", "fields": [{"name": name, "type": "old"} for name in columns]}),
    }))


def write(folder):
    sorting = [pq.SortingColumn(1), pq.SortingColumn(2), pq.SortingColumn(3)]
    pq.write_table(table(), f"{folder}/arrow.parquet", row_group_size=128, compression="none", write_page_index=True, sorting_columns=sorting)
    duckdb.sql(f"copy (select 'hidden ' || (i % 7) as secret, (i % 50)::int id, 'n' || (i % 9) as name from range(5000) r(i)) to '{folder}/duck.parquet'")


def chunks(path):
    """Returns the bytes of each column's chunks."""
    content, metadata, found = open(path, "rb").read(), pq.read_metadata(path), {}
    for g in range(metadata.num_row_groups):
        for c in range(metadata.num_columns):
            chunk = metadata.row_group(g).column(c)
            start = chunk.dictionary_page_offset or chunk.data_page_offset
            found.setdefault(chunk.path_in_schema, []).append((content[start:start + chunk.total_compressed_size], chunk.has_column_index))
    return found


def check(old, new):
    path, before = f"{new}/arrow.parquet", table()
    got = pq.read_table(path)
    assert got.column_names == ["key", "small", "label", "pause", "at", "point", "totals", "day", "price", "extra"], got.column_names
    for was, name in {"id": "key", "name": "label", "wait": "pause", "counts": "totals"}.items():
        assert got[name].to_pylist() == before[was].to_pylist(), name
        assert was == "counts" or got[name].type == before[was].type, got[name].type
    assert got["small"].to_pylist() == [decimal.Decimal(i % 100) for i in range(ROWS)]
    assert got["at"].type == pa.timestamp("us", "Europe/Berlin") and got["at"].to_pylist() == before["at"].to_pylist()
    assert got["point"].to_pylist() == [{**point, "y": None} for point in before["point"].to_pylist()]
    assert got["day"][0].as_py() == dt.datetime(2024, 1, 1)
    assert got["price"].null_count == got["extra"].null_count == ROWS
    assert not got.schema.field("small").nullable
    assert [got.schema.field(name).metadata[b"PARQUET:field_id"] for name in ["key", "small"]] == [b"2", b"3"]

    metadata = pq.read_metadata(path)
    assert [column.column_index for column in metadata.row_group(0).sorting_columns] == [0]
    for pairs in got.schema.metadata, metadata.metadata:
        pandas = json.loads(pairs[b"pandas"])
        assert pairs[b"owner"] == b"finance" and pandas["index_columns"] == ["key"]
        assert [column["field_name"] for column in pandas["columns"]] == got.column_names[:8]
        assert pairs[SPARK_KEY] == b""  # A struct has changed.
    stored = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(metadata.metadata[b"ARROW:schema"])))
    assert stored.names == got.column_names

    was, now = chunks(f"{old}/arrow.parquet"), chunks(path)
    assert was["id"] == now["key"] and was["name"] == now["label"] and was["counts.key_value.value"] == now["totals.key_value.value"]
    assert all(has_index for column in now.values() for _, has_index in column)
    assert b"hidden" in open(f"{old}/arrow.parquet", "rb").read() and b"hidden" not in open(path, "rb").read()
    assert duckdb.sql(f"select count(*), sum(small), count(price) from '{path}' where key >= 200").fetchall() == [(100, 4950, 0)]

    path = f"{new}/duck.parquet"
    assert duckdb.sql(f"select count(*), count(price) from '{path}' where key = 7 and label = 'n7'").fetchall() == [(12, 0)]
    for value, excluded in ("n7", False), ("n70", True):
        assert duckdb.sql(f"select bloom_filter_excludes from parquet_bloom_probe('{path}', 'label', '{value}')").fetchall() == [(excluded,)]


globals()[sys.argv[1]](*sys.argv[2:])
