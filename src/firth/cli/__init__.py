"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import atexit
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from cyclopts import App, CycloptsError, Parameter

from firth.cli import comparing, demo, language, looking, models, queries, tasks, training
from firth.errors import FirthError, FirthWarning

USAGE_ERROR, INTERRUPTED, CLOSED_PIPE = 2, 130, 141


def _version() -> str:
    from importlib.metadata import version

    return version("firth")


def _app() -> App:
    app = App(
        name="firth",
        help="Word vectors from your own English or Chinese text, in seconds.",
        help_format="plaintext",
        version=_version,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    commands: list[Any] = [demo.demo, training.app(), training.prepare]
    commands += [queries.similar, queries.analogy, queries.embed, queries.drift]
    commands += [language.perplexity, language.generate, language.fill_mask, language.next_sentence, language.senses]
    commands += [tasks.app(), tasks.predict, comparing.compare, comparing.distill, looking.explore, looking.plot]
    for command in [*commands, models.info, models.eval, models.convert, models.index]:
        app.command(command)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    atexit.register(gc.freeze)  # the last collection of Numba's objects would take a tenth of a second
    with warnings.catch_warnings():
        warnings.simplefilter("always", FirthWarning)
        warnings.showwarning = lambda message, *_, **__: print(f"firth: warning: {message}", file=sys.stderr)
        try:
            _app()(arguments, exit_on_error=False, print_error=False)
            sys.stdout.flush()
        except (FirthError, CycloptsError) as error:
            print(f"firth: {error}", file=sys.stderr)
            sys.exit(1 if isinstance(error, FirthError) else USAGE_ERROR)
        except MemoryError:
            sys.exit("firth: there is not enough free memory. Close other programs, or lower --dim or --max-words.")
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's own last flush fails too
            sys.exit(CLOSED_PIPE)
