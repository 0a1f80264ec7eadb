"""Writes the files here with pyarrow: the ids 0 to 1499, every seventh NULL, stored in many ways."""

import decimal

import pyarrow as pa
import pyarrow.parquet as pq

IDS = [None if i % 7 == 3 else i for i in range(1500)]


def column(kind, convert=int):
    return pa.array([None if i is None else convert(i) for i in IDS], kind)


COLUMNS = {
    "split32": (column(pa.int32()), "BYTE_STREAM_SPLIT"),
    "split64": (column(pa.int64()), "BYTE_STREAM_SPLIT"),
    "split_double": (column(pa.float64()), "BYTE_STREAM_SPLIT"),
    "split_decimal": (column(pa.decimal128(38, 10), decimal.Decimal), "BYTE_STREAM_SPLIT"),
    "delta": (column(pa.uint64()), "DELTA_BINARY_PACKED"),
    "delta_length": (column(pa.string(), str), "DELTA_LENGTH_BYTE_ARRAY"),
    "delta_text": (column(pa.string(), str), "DELTA_BYTE_ARRAY"),
    "dictionary": (column(pa.string(), str), None),
}

for version, codec in ("1.0", "brotli"), ("2.0", "zstd"):
    pq.write_table(
        pa.table({name: values for name, (values, _) in COLUMNS.items()}),
        f"pages-{version}.parquet",
        column_encoding={name: encoding for name, (_, encoding) in COLUMNS.items() if encoding},
        use_dictionary=["dictionary"],
        compression=codec,
        data_page_version=version,
        row_group_size=1300,
        max_rows_per_page=1100,
        store_schema=False,
    )
