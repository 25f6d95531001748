"""`firth index`."""

from contextlib import ExitStack
from typing import Annotated

from cyclopts import Parameter

from firth.base.errors import InvalidValueError, option
from firth.base.options import RECALL
from firth.cli.arguments import OUTPUT_NAMES, Json, Overwrite
from firth.cli.collection_options import changing
from firth.cli.loading import USUAL_HUB, USUAL_LOADING, HubOptions
from firth.cli.output import print_saved
from firth.cli.output_guard import guarded_folder


def index(
    model: str,
    /,
    *,
    output: Annotated[str | None, Parameter(name=OUTPUT_NAMES)] = None,
    recall: float = RECALL,
    hub: HubOptions = USUAL_HUB,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Add an approximate index to static vectors or a collection, so that a search among millions is quick.

    Args:
        model: Static vectors in any format, or a collection.
        output: The folder to save them as. By default a firth model gets the index in its own folder.
        recall: The share of the 10 true neighbours that a query should find.
    """
    from firth.base.files import as_path
    from firth.formats import store
    from firth.formats.saving.drafts import sole_writer
    from firth.formats.saving.outputs import real_path
    from firth.formats.stored import Kind

    model = hub.named(model)
    if store.settings_of(as_path(model)).get("kind") == Kind.COLLECTION:
        _index_collection(model, output, recall, json)
        return
    target = model if output is None else output
    folder = real_path(as_path(target))
    is_in_place = folder == real_path(as_path(model))
    if is_in_place and store.settings_of(as_path(model)).get("kind") != Kind.VECTORS:
        cure = f"Set {option('output')} to another name."
        raise InvalidValueError(f"Only static vectors in the firth format are indexed in place. {cure}")
    overwrite = overwrite or output is None
    with ExitStack() as guards:
        guards.enter_context(guarded_folder(target, overwrite, inputs=[] if is_in_place else [model]))
        if is_in_place:  # or a model that another run saved meanwhile would give way to the one that was read
            guards.enter_context(sole_writer(folder, waits=True))
        vectors = USUAL_LOADING.table(model).indexed(recall=recall, progress=True)
        vectors.save(target, overwrite=overwrite)
    facts = vectors.info()["index"]
    line = f"Saved {target}: {len(vectors):,} words, with an index that finds {facts['recall']:.1%} of neighbours."
    print_saved(line, {"output": target, "words": len(vectors), **facts}, json)


def _index_collection(folder: str, output: str | None, recall: float, as_json: bool) -> None:
    if output is not None:
        raise InvalidValueError(f"A collection gets its index in its own folder. Leave out {option('output')}.")
    with changing(folder) as collection:
        collection.index(recall=recall, progress=True)
    facts = collection.info()
    index = facts["index"]
    line = (
        f"Saved {folder}: {facts['passages']:,} passages, with an index that finds {index['recall']:.1%} of neighbours."
    )
    print_saved(line, {"output": folder, "passages": facts["passages"], **index}, as_json)
