"""`firth terms`."""

from typing import Annotated

from cyclopts import Parameter

import firth
from firth.cli.arguments import K_NAMES, OUTPUT_NAMES, Json, Overwrite, Sources, Threads
from firth.cli.corpus_options import USUAL_READING, CorpusOptions
from firth.cli.output import print_bytes, print_json, print_saved
from firth.cli.output_guard import guarded
from firth.methods.applicability import Purpose, refuse_unused

_OF_TRAINING = Purpose("a corpus that is trained on")
_UNUSED = {
    "group_by": _OF_TRAINING,
    "order_by": _OF_TRAINING,
    "documents": _OF_TRAINING._replace(default="blank-lines"),
    "phrases": _OF_TRAINING._replace(default=False),
    "phrase_rounds": _OF_TRAINING._replace(default=1),
}


def terms(
    corpus: Sources,
    /,
    *,
    output: Annotated[str | None, Parameter(name=OUTPUT_NAMES)] = None,
    k: Annotated[int | None, Parameter(name=K_NAMES)] = None,
    reading: CorpusOptions = USUAL_READING,
    threads: Threads = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """List the phrases and new Chinese words that a corpus holds, best first, as --dictionary reads them.

    Args:
        output: A file for the list, in the corpus's encoding. By default it is printed.
        k: The most terms to list. By default all.
    """
    from firth.base.files import STANDARD_INPUT, as_path
    from firth.data.terms import term_files

    paths = list(map(as_path, corpus))  # strings might be taken for texts
    options = dict(vars(reading))
    refuse_unused({name: options.pop(name) for name in _UNUSED}, (), "terms", _UNUSED)
    if output is None or output == STANDARD_INPUT:
        found = firth.terms(paths, k=k, **options, threads=threads, progress=True)
        if json:
            print_json(term_files.as_records(found))
        else:
            print_bytes([term_files.as_lines(found).encode()])
        return

    path = as_path(output)
    term_files.check_name(path)
    with guarded(path, overwrite, inputs=[*corpus, *reading.files]):
        found = firth.terms(paths, k=k, **options, threads=threads, progress=True)
        count = term_files.write(path, found, reading.encoding, overwrite)
    print_saved(f"Saved {output}: {count:,} terms.", {"output": output, "terms": count}, json)
