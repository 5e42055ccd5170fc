"""Writes categories.parquet, whose dictionary has an address that none of its rows has."""

import pyarrow as pa
import pyarrow.parquet as pq

emails = pa.DictionaryArray.from_arrays(pa.array([1, None, 1], pa.int32()), ["zz-secret@example.com", "bo@example.com"])
schema = pa.schema([
    pa.field("id", pa.int64(), metadata={"PARQUET:field_id": "1"}),
    pa.field("email", emails.type, metadata={"PARQUET:field_id": "2"}),
])
pq.write_table(pa.table([pa.array([2, 3, 4]), emails], schema=schema), "categories.parquet", store_schema=False)
