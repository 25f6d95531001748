"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import atexit
import errno
import gc
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from cyclopts import App, CycloptsError, Parameter

from firth.base.errors import FirthError, FirthWarning
from firth.cli import comparing, demo, language, looking, models, output, queries, task_commands, training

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
    commands += [
        task_commands.app(),
        task_commands.predict,
        comparing.compare,
        comparing.distill,
        looking.explore,
        looking.plot,
    ]
    for command in [*commands, models.info, models.eval, models.convert, models.index]:
        app.command(command)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    atexit.register(gc.freeze)  # the last collection of Numba's objects would take a tenth of a second
    with warnings.catch_warnings(), _cleaning_up_on_signals():
        warnings.simplefilter("always", FirthWarning)
        warnings.showwarning = lambda message, *_, **__: print(f"firth: warning: {message}", file=sys.stderr)
        try:
            _app()(arguments, exit_on_error=False, print_error=False)
            output.flush()
        except (FirthError, CycloptsError) as error:
            print(f"firth: {error}", file=sys.stderr)
            sys.exit(1 if isinstance(error, FirthError) else USAGE_ERROR)
        except MemoryError:
            sys.exit("firth: there is not enough free memory. Close other programs, or lower --dim or --max-words.")
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)
        except BrokenPipeError:
            output.discard_output()
            sys.exit(CLOSED_PIPE)
        except OSError as error:  # of a library's own writes, such as the help and the cache of kernels
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            output.discard_output()
            sys.exit(f"firth: cannot write {error.filename or 'its output'}: {error.strerror}. Make room on that disk.")


@contextmanager
def _cleaning_up_on_signals() -> Iterator[None]:
    """SIGTERM and a closed terminal unwind the command, so that its drafts and temporary files go.

    Not under torchrun, where a process may be waiting for a dead one, in code that no handler interrupts.
    """
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    if threading.current_thread() is not threading.main_thread() or "TORCHELASTIC_RUN_ID" in os.environ:
        numbers = []
    for number in numbers:
        signal.signal(number, lambda received, frame: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
