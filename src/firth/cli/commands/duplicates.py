"""`firth duplicates`."""

from firth.base.options import OVERLAP
from firth.cli.arguments import Json
from firth.cli.collection_options import CollectionFolder, open_collection
from firth.cli.excerpts import MOST_SHOWN, print_with_texts
from firth.cli.output import print_json
from firth.runtime.progress import announce


def duplicates(collection: CollectionFolder, /, *, threshold: float = OVERLAP, json: Json = False) -> None:
    """List the groups of near-copies in a collection, the largest first.

    Args:
        threshold: The least share of their pairs of words that two copies have in common, from 0.1 to 1.
    """
    opened = open_collection(collection)
    groups = opened.duplicates(threshold=threshold, progress=True)
    if json:
        print_json(groups)
    elif groups:
        members = [(number, member) for number, group in enumerate(groups, start=1) for member in group]
        print_with_texts(members, [opened[member][:MOST_SHOWN] for _, member in members])
    else:
        announce("No document is a near-copy of another.")
