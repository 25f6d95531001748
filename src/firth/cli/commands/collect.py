"""`firth collect`, `firth add` and `firth remove`."""

from typing import Annotated

from cyclopts import Parameter

import firth
from firth.base.errors import InvalidValueError, option
from firth.base.options import PASSAGE_WORDS, SEED, TokenizerName
from firth.cli.arguments import OUTPUT_NAMES, Device, Json, Overwrite, Precision, Threads, words_in
from firth.cli.collection_options import USUAL_DOCUMENTS, CollectionFolder, DocumentFiles, DocumentOptions, changing
from firth.cli.loading import USUAL_HUB, HubOptions
from firth.cli.output import print_saved
from firth.cli.output_guard import guarded_collection


def collect(
    files: DocumentFiles,
    /,
    *,
    output: Annotated[str, Parameter(name=OUTPUT_NAMES)],
    model: str | None = None,
    reading: DocumentOptions = USUAL_DOCUMENTS,
    passage_words: int = PASSAGE_WORDS,
    tokenizer: TokenizerName = "words",
    dictionary: str | None = None,
    hub: HubOptions = USUAL_HUB,
    threads: Threads = None,
    seed: int = SEED,
    device: Device = None,
    precision: Precision = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Make your documents searchable, by their words and by their meaning.

    Args:
        output: The folder to save the collection as. It holds the documents and the model.
        model: A model's path or Hugging Face id. By default vectors are trained on the documents themselves.
        passage_words: A longer document is cut into passages of about so many words at most.
        tokenizer: words takes raw English or Chinese; whitespace takes prepared tokens as they are.
        dictionary: A file of terms to keep whole, one to a line.
        seed: The random seed for the vectors that are trained.
    """
    from firth.runtime.threads import command_threads

    model = hub.named_if_given(model)
    with guarded_collection(output, overwrite, inputs=[*files, dictionary, model]), command_threads(threads):
        collection = firth.Collection.build(
            _as_paths(files),
            model=model,
            **vars(reading),
            passage_words=passage_words,
            tokenizer=tokenizer,
            dictionary=dictionary,
            seed=seed,
            device=device,
            precision=precision,
            progress=True,
        )
        collection.save(output, overwrite=overwrite)
    _print_sizes(output, collection, {}, json)


def add(
    collection: CollectionFolder,
    files: DocumentFiles,
    /,
    *,
    replace: bool = False,
    reading: DocumentOptions = USUAL_DOCUMENTS,
    threads: Threads = None,
    device: Device = None,
    precision: Precision = None,
    json: Json = False,
) -> None:
    """Add documents to a collection, without training. They are read as the first ones were.

    Args:
        replace: A document takes the place of the one that has its id.
    """
    from firth.runtime.threads import command_threads

    with command_threads(threads), changing(collection, device, precision) as opened:
        before = len(opened)
        ids = opened.add(_as_paths(files), replace=replace, **vars(reading), progress=True)
    added = len(opened) - before
    _print_sizes(collection, opened, {"added": added, "replaced": len(ids) - added}, json)


def remove(
    collection: CollectionFolder,
    ids: list[str] | None = None,
    /,
    *,
    ids_from: str | None = None,
    json: Json = False,
) -> None:
    """Delete documents from a collection.

    Args:
        ids: The ids of the documents.
        ids_from: A file of ids, one to a line.
    """
    if not ids and ids_from is None:
        raise InvalidValueError(f"Give the ids of the documents to remove, or a file of them: {option('ids_from')}.")
    unwanted = [*(ids or ()), *(words_in(ids_from) or ())]
    with changing(collection) as opened:
        before = len(opened)
        opened.remove(unwanted)
    _print_sizes(collection, opened, {"removed": before - len(opened)}, json)


def _as_paths(files: list[str]) -> list[object]:
    """Or a name that is mistyped would be taken for a text."""
    from firth.base.files import as_path

    return list(map(as_path, files))


def _print_sizes(folder: str, collection: "firth.Collection", changes: dict[str, int], as_json: bool) -> None:
    facts = collection.info()
    sizes = {name: facts[name] for name in ("documents", "passages", "dim")}
    changed = "".join(f"; {count:,} {name}" for name, count in changes.items() if count)
    line = f"Saved {folder}: {sizes['documents']:,} documents in {sizes['passages']:,} passages{changed}."
    print_saved(line, {"output": folder, **sizes, **changes}, as_json)
