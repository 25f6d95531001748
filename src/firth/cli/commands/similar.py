"""`firth similar`."""

from firth.cli.arguments import Exact, Json, K, Model, words_in
from firth.cli.loading import USUAL_HUB, USUAL_LOADING, HubOptions
from firth.cli.output import print_json, print_table


def similar(
    model: Model,
    words: list[str],
    /,
    *,
    k: K = 10,
    positive: list[str] | None = None,
    negative: list[str] | None = None,
    within: str | None = None,
    exact: Exact = False,
    skip_unknown: bool = False,
    hub: HubOptions = USUAL_HUB,
    json: Json = False,
) -> None:
    """Show the nearest neighbours of each word.

    Args:
        words: Each is a query of its own.
        positive: A word to add to each query. May be repeated.
        negative: A word to subtract from each query. May be repeated.
        within: A file of the words to choose from, one to a line.
        skip_unknown: Leave out the words that have no vector, instead of stopping.
    """
    vectors = USUAL_LOADING.table(hub.named(model))
    choices = words_in(within)
    found = []
    for word in words:
        query = [word, *(positive or ())]
        neighbors = vectors.most_similar(
            query, k, negative=negative or (), within=choices, exact=exact, skip_unknown=skip_unknown
        )
        found += [(word, neighbor) for neighbor in neighbors]
    if json:
        print_json([{"query": word, **neighbor._asdict()} for word, neighbor in found])
    elif len(words) == 1:
        print_table(neighbor for _, neighbor in found)
    else:
        print_table((word, *neighbor) for word, neighbor in found)
