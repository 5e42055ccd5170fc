"""Has pyarrow, Polars and DuckDB read and write Parquet for the Go tests."""

import datetime
import decimal
import pathlib
import random
import sys

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq

READERS = {
    "pyarrow": lambda p: pq.ParquetFile(p, page_checksum_verification=True).read(),
    "polars": lambda p: polars.read_parquet(p).to_arrow(),
    "duckdb": lambda p: duckdb.read_parquet(str(p)).to_arrow_table(),
}


def save(table, path):
    with pa.ipc.new_stream(str(path), table.schema) as stream:
        stream.write_table(table)


def read(source, out, *peers):
    """Saves what each peer reads from each file, or why it cannot."""
    for path in pathlib.Path(source).glob("*.parquet"):
        for peer in peers:
            try:
                save(READERS[peer](path), f"{out}/{path.name}.{peer}")
            except Exception as error:
                pathlib.Path(f"{out}/{path.name}.{peer}.error").write_text(str(error))


def sample(rows):
    r = random.Random(1)

    def maybe(make):
        return None if r.random() < 0.2 else make()

    def column(make, kind):
        return pa.array([maybe(make) for _ in range(rows)], kind)

    def word():
        return "".join(r.choices("abé日", k=r.randrange(30)))

    def some(make):
        return [maybe(make) for _ in range(r.randrange(4))]

    return pa.table({
        "id": pa.array(range(rows), pa.int64()),
        "wide": column(lambda: r.getrandbits(64) - 2**63, pa.int64()),
        "int": column(lambda: r.getrandbits(32) - 2**31, pa.int32()),
        "small": column(lambda: r.randrange(-100, 100), pa.int8()),
        "float": column(r.random, pa.float64()),
        "flag": column(lambda: r.random() < 0.5, pa.bool_()),
        "text": column(word, pa.string()),
        "kind": column(lambda: r.choice(["a", "", "ccc"]), pa.string()).dictionary_encode(),
        "price": column(lambda: decimal.Decimal(r.randrange(-10**20, 10**20)) / 100, pa.decimal128(24, 2)),
        "at": column(lambda: r.getrandbits(50), pa.timestamp("us")),
        "lists": column(lambda: some(lambda: some(word)), pa.list_(pa.large_list(pa.large_string()))),
        "points": column(lambda: some(lambda: {"x": maybe(r.random), "ys": some(r.random)}),
                         pa.list_(pa.struct({"x": pa.float64(), "ys": pa.list_(pa.float64())}))),
    })


def write(out):
    """Writes the same rows in many ways, pages of several megabytes, and INT96 times of several ranges."""
    table = sample(2500)
    save(table, f"{out}/answer")
    for codec in "none", "snappy", "gzip", "brotli", "lz4", "zstd":
        for version in "1.0", "2.0":
            pq.write_table(table, f"{out}/same-{codec}-{version}.parquet", compression=codec, data_page_version=version,
                           row_group_size=2200, data_page_size=500, write_batch_size=77, dictionary_pagesize_limit=2000)
    for name, encodings in {
        "delta": dict(id="DELTA_BINARY_PACKED", wide="DELTA_BINARY_PACKED", int="DELTA_BINARY_PACKED",
                      text="DELTA_BYTE_ARRAY", price="DELTA_BYTE_ARRAY", flag="RLE"),
        "split": dict(wide="BYTE_STREAM_SPLIT", float="BYTE_STREAM_SPLIT", price="BYTE_STREAM_SPLIT",
                      text="DELTA_LENGTH_BYTE_ARRAY"),
    }.items():
        pq.write_table(table, f"{out}/same-{name}.parquet", use_dictionary=False, column_encoding=encodings)
    polars.from_arrow(table).write_parquet(f"{out}/same-polars.parquet")
    for version in "v1", "v2":
        duckdb.from_arrow(table).create_view("sample")
        duckdb.sql(f"copy sample to '{out}/same-duckdb-{version}.parquet' (parquet_version {version})")

    large = pa.table({
        "id": pa.array(range(600), pa.int64()),
        "text": [None if i % 7 == 0 else f"{i}é" * (200_000 if i == 300 else 1000) for i in range(600)],
        "list": [[f"{i}" * 1000, None, "x" * i] for i in range(600)],
        "fixed": pa.array([b"%04d" % i * 1000 for i in range(600)], pa.binary(4000)),
    })
    save(large, f"{out}/large")
    for codec in "none", "snappy", "gzip", "brotli", "lz4", "zstd":
        for version in "1.0", "2.0":
            pq.write_table(large, f"{out}/large-{codec}-{version}.parquet", compression=codec, data_page_version=version,
                           data_page_size=1 << 30, use_dictionary=False, write_page_checksum=version == "1.0")

    far = pa.array([datetime.datetime(2020, 1, 1), None, datetime.datetime(1500, 1, 1), datetime.datetime(9999, 12, 31, 1, 2, 3, 4)])
    fine = pa.array([1, None, -1, 2**63 - 1], pa.timestamp("ns"))
    times = pa.table({"far": far, "fine": fine, "list": pa.ListArray.from_arrays([0, 0, 1, 1, 4], far)})
    pq.write_table(times, f"{out}/int96.parquet", use_deprecated_int96_timestamps=True, row_group_size=2)


def indexed(out):
    """Writes the same rows with all that each peer can say about them: page indexes, bloom filters, sorting."""
    table = sample(6500)
    table = table.append_column("tag", pa.array([f"t{i % 100 * 2 + i // 2048 % 2}" for i in range(len(table))]))
    table = table.set_column(0, table.field(0).with_metadata({"PARQUET:field_id": "7"}), table["id"])
    pq.write_table(table.replace_schema_metadata({"owner": "sales"}), f"{out}/pyarrow.parquet", row_group_size=2048,
                   data_page_size=500, write_batch_size=77, write_page_index=True, compression="gzip",
                   sorting_columns=[pq.SortingColumn(0)], store_decimal_as_integer=True)
    polars.from_arrow(table).write_parquet(f"{out}/polars.parquet", row_group_size=2048, data_page_size=2000)
    duckdb.from_arrow(table).create_view("sample")
    duckdb.sql(f"copy sample to '{out}/duckdb.parquet' (row_group_size 2048, dictionary_size_limit 5000)")


def find(source, column, value):
    """Saves the ids that each peer finds through a filter that it can push down."""
    value = int(value) if value.isdigit() else value
    for path in pathlib.Path(source).glob("*.parquet"):
        save(pq.read_table(path, columns=["id"], filters=[(column, "=", value)]), f"{path}.pyarrow")
        save(polars.scan_parquet(path).filter(polars.col(column) == value).select("id").collect().to_arrow(), f"{path}.polars")
        save(duckdb.sql(f"select id from '{path}' where {column} = {value!r}").to_arrow_table(), f"{path}.duckdb")


def benchmark(out):
    """Has each peer write the same 3 million orders, in 9 columns of mixed types, with Snappy."""
    import numpy
    import pyarrow.compute

    rows, rng = 3_000_000, numpy.random.default_rng(1)
    words = pa.array("carefully final deposits detect slyly again quickly regular ironic packages express accounts "
                     "pending furiously bold requests blithely even special theodolites".split())
    orders = pa.table({
        "id": numpy.arange(rows),
        "customer": rng.integers(0, 1_000_000, rows),
        "quantity": rng.integers(1, 50, rows),
        "price": numpy.round(rng.lognormal(4, 1, rows), 2),
        "at": pa.array(1_700_000_000_000_000 + numpy.cumsum(rng.integers(0, 5_000_000, rows)), pa.timestamp("us")),
        "day": pa.array(rng.integers(18000, 20000, rows).astype("int32"), pa.date32()),
        "paid": rng.random(rows) < 0.8,
        "status": pa.array(["new", "paid", "shipped", "returned"]).take(rng.integers(0, 4, rows)),
        "comment": pyarrow.compute.binary_join_element_wise(*[words.take(rng.integers(0, len(words), rows)) for _ in range(5)], " "),
    })
    pq.write_table(orders, f"{out}/pyarrow.parquet", compression="snappy")
    polars.from_arrow(orders).write_parquet(f"{out}/polars.parquet", compression="snappy")
    duckdb.from_arrow(orders).write_parquet(f"{out}/duckdb.parquet", compression="snappy")


{"benchmark": benchmark, "read": read, "write": write, "indexed": indexed, "find": find}[sys.argv[1]](*sys.argv[2:])
