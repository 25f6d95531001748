"""Static vectors from firth's folders."""

from pathlib import Path

from firth.formats.stored import Section, Stored
from firth.models.loaders import LoadOptions
from firth.models.vectors.index import NeighborIndex
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.vectors import Vectors


def restore(folder: Path, stored: Stored, options: LoadOptions) -> Vectors:
    index_arrays = stored.sections.get(Section.INDEX)
    index = NeighborIndex.restore(folder, index_arrays) if index_arrays else None
    return Vectors.from_parts(StaticModel.restore(folder, stored), index)
