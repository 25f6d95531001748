"""`firth prepare`."""

import time
from typing import Annotated

from cyclopts import Parameter

import firth
from firth.cli.arguments import (
    OUTPUT_NAMES,
    Json,
    Overwrite,
    Sources,
    Threads,
)
from firth.cli.corpus_options import USUAL_READING, CorpusOptions
from firth.cli.output import print_saved
from firth.cli.output_guard import guarded_folder


def prepare(
    corpus: Sources,
    /,
    *,
    output: Annotated[str, Parameter(name=OUTPUT_NAMES)],
    reading: CorpusOptions = USUAL_READING,
    text: Annotated[bool, Parameter(negative="--no-text")] = True,
    threads: Threads = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Tokenize text once, into a corpus that every method opens at once and that takes no memory.

    Args:
        output: The folder to save the corpus as.
        text: Keep the text as it was written too. Only GPT and BERT need it.
    """
    started = time.perf_counter()
    with guarded_folder(output, overwrite, inputs=[*corpus, *reading.files], holds_corpus=True):
        prepared = firth.Corpus.read(corpus, **vars(reading), threads=threads, progress=True)
        prepared.save(output, text=text, overwrite=overwrite)
    seconds = time.perf_counter() - started
    line = f"Saved {output}: {prepared.tokens:,} tokens and {len(prepared.words):,} words, in {seconds:.1f} s."
    print_saved(line, {"output": output, "seconds": round(seconds, 3), **prepared.info()}, json)
