"""Brings what an earlier release stored up to today's format. No other code reads an earlier one."""

from collections.abc import Callable

from firth.formats.migrations import checkpoints, corpora, models
from firth.formats.stored import Kind, Stored

Migration = Callable[[Stored], None]

# From each version to the next, by kind. A migration changes the save in memory, never on disk.
MIGRATIONS: dict[int, dict[Kind, Migration]] = {
    1: {**models.FROM_VERSION_1, Kind.CORPUS: corpora.from_version_1, Kind.CHECKPOINT: checkpoints.from_version_1},
}


def upgrade(stored: Stored, version: int) -> None:
    """Apply each migration from the save's version on, in order."""
    for from_version, by_kind in MIGRATIONS.items():
        if from_version >= version:
            by_kind[stored.kind](stored)
