"""`firth distill`."""

import time
from typing import Annotated

from cyclopts import Parameter

from firth.base.options import CONTEXTS, SEED
from firth.cli.arguments import (
    OUTPUT_NAMES,
    Device,
    Files,
    Json,
    Layer,
    Model,
    Overwrite,
    Precision,
    Threads,
    layer_named,
)
from firth.cli.corpus_options import USUAL_READING, CorpusOptions
from firth.cli.loading import USUAL_HUB, HubOptions
from firth.cli.output import print_saved
from firth.cli.output_guard import guarded_folder


def distill(
    model: Model,
    corpus: Files,
    /,
    *,
    output: Annotated[str, Parameter(name=OUTPUT_NAMES)],
    layer: Layer = None,
    dim: int | None = None,
    contexts: int = CONTEXTS,
    minutes: float | None = None,
    reading: CorpusOptions = USUAL_READING,
    threads: Threads = None,
    seed: int = SEED,
    device: Device = None,
    precision: Precision = None,
    hub: HubOptions = USUAL_HUB,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Turn a contextual model into static vectors for the words of your text. They need no PyTorch.

    Args:
        corpus: Files, folders or globs; - is standard input.
        output: The folder to save the vectors as.
        dim: By default the model's own, up to 256.
        contexts: Each word is averaged over so many at least, if the corpus has them.
        minutes: Stop reading contexts after this time.
        seed: The random seed for the choice of contexts.
    """
    from firth.data.corpus.corpus import read_files
    from firth.data.corpus.reading_options import ReadingOptions
    from firth.models.loading import load_encoder
    from firth.runtime.run import Run
    from firth.runtime.threads import command_threads
    from firth.static.distillation import Distillation

    model = hub.named(model)
    started = time.perf_counter()
    with guarded_folder(output, overwrite, inputs=[model, *corpus, *reading.files]), command_threads(threads):
        run = Run.checked(
            threads=threads, seed=seed, minutes=minutes, device=device, precision=precision, progress=True
        )
        source = load_encoder(model, device, precision)
        distillation = Distillation.planned(source, run, layer=layer_named(layer), dim=dim, contexts=contexts)
        options = distillation.reading_options(**vars(reading))
        text = read_files(corpus, ReadingOptions(**options, threads=threads, progress=True))
        vectors = distillation.distill(text)
        vectors.save(output, overwrite=overwrite)
    seconds = time.perf_counter() - started
    line = f"Saved {output}: {len(vectors):,} words of dim {vectors.dim}, in {seconds:.1f} s."
    print_saved(line, {"output": output, "seconds": round(seconds, 3), **vectors.info()}, json)
