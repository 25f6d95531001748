"""`firth analogy`."""

from firth.base.options import AnalogyRule
from firth.cli.arguments import Exact, Json, K, Model
from firth.cli.loading import USUAL_HUB, USUAL_LOADING, HubOptions
from firth.cli.output import print_json, print_table


def analogy(
    model: Model,
    a: str,
    b: str,
    c: str,
    /,
    *,
    k: K = 10,
    rule: AnalogyRule = "3cosadd",
    exact: Exact = False,
    hub: HubOptions = USUAL_HUB,
    json: Json = False,
) -> None:
    """Complete an analogy: A is to B as C is to what?

    Args:
        rule: Add the three cosines, or multiply them.
    """
    neighbors = USUAL_LOADING.table(hub.named(model)).analogy(a, b, c, k, rule=rule, exact=exact)
    if json:
        print_json([neighbor._asdict() for neighbor in neighbors])
    else:
        print_table(neighbors)
