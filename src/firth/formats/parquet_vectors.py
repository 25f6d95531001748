"""Vectors as Parquet, beside the user's ids, from rows that come in blocks and need not fit in memory together."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow
from pyarrow.parquet import ParquetWriter

from firth.base.arrays import Float32s
from firth.base.errors import InvalidValueError, brief
from firth.formats.saving.outputs import writing

VECTORS = "embedding"
GROUP_BYTES = 16 << 20


class CarriedIds(NamedTuple):
    name: str
    type: Any  # Arrow's, if the input has one
    waiting: deque[Any]  # each is added when its text is read, and taken when its vector is written


def write(path: Path, blocks: Iterable[Float32s], ids: CarriedIds | None, overwrite: bool) -> tuple[int, int]:
    """Returns the shape of the vectors."""
    count = 0
    groups = _row_groups(blocks)
    with writing(path, overwrite) as stream:
        first = next(groups)
        dim = first.shape[1]
        table = _as_table(first, ids)
        if ids:
            ids = ids._replace(type=table.schema.types[0])
        with ParquetWriter(stream, table.schema, use_dictionary=False, compression="none") as writer:
            writer.write_table(table)
            count += len(first)
            for group in groups:
                writer.write_table(_as_table(group, ids))
                count += len(group)
    return count, dim


def _row_groups(blocks: Iterable[Float32s]) -> Iterator[Float32s]:
    group = []
    size = 0
    for block in blocks:
        group.append(block)
        size += block.nbytes
        if size >= GROUP_BYTES:
            yield np.concatenate(group)
            group = []
            size = 0
    if group:
        yield np.concatenate(group)


def _as_table(vectors: Float32s, ids: CarriedIds | None) -> Any:
    columns = {VECTORS: pyarrow.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])}
    if ids:
        columns = {ids.name: _id_array(ids, [ids.waiting.popleft() for _ in vectors]), **columns}
    return pyarrow.table(columns)


def _id_array(ids: CarriedIds, values: list[Any]) -> Any:
    """JSON's ids have no one type. They stay integers if all are, and else become text."""
    id_type = ids.type
    if id_type is None:
        are_integers = any(map(_is_int64, values)) and all(value is None or _is_int64(value) for value in values)
        id_type = pyarrow.int64() if are_integers else pyarrow.string()
    if id_type == pyarrow.string():
        values = [None if value is None else str(value).encode(errors="backslashreplace") for value in values]
    if id_type == pyarrow.int64():
        for value in values:
            if value is not None and not _is_int64(value):
                cause = f"The id {brief(value)} follows ids that are all integers, and a Parquet column has one type"
                raise InvalidValueError(f"{cause}. Write every {brief(ids.name)} as a string.")
    return pyarrow.array(values, id_type)


def _is_int64(value: object) -> bool:
    return type(value) is int and -(2**63) <= value < 2**63
