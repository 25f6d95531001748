"""`firth search`."""

from typing import Annotated

from cyclopts import Parameter

from firth.base.options import SearchMode
from firth.cli.arguments import K_NAMES, Device, Json, Precision, Threads
from firth.cli.collection_options import CollectionFolder, open_collection
from firth.cli.excerpts import print_with_texts
from firth.cli.output import print_json
from firth.runtime.progress import announce


def search(
    collection: CollectionFolder,
    query: list[str],
    /,
    *,
    k: Annotated[int, Parameter(name=K_NAMES)] = 10,
    mode: SearchMode = "hybrid",
    exact: bool = False,
    threads: Threads = None,
    device: Device = None,
    precision: Precision = None,
    json: Json = False,
) -> None:
    """Find the documents of a collection that best match a query.

    Args:
        query: Any text. It needs no quotes.
        k: How many documents to show.
        mode: Rank by BM25 (words), by the cosine of vectors, or by both.
        exact: Pass by the approximate index, if the collection has one.
    """
    from firth.runtime.threads import command_threads

    with command_threads(threads):
        hits = open_collection(collection, device, precision).search(" ".join(query), k, mode=mode, exact=exact)
    if json:
        print_json([hit._asdict() for hit in hits])
    elif hits:
        print_with_texts([(hit.id, hit.score) for hit in hits], [hit.text for hit in hits])
    else:
        announce("No document matches.")
