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
from firth.cli import output
from firth.cli.commands import (
    analogy,
    collect,
    compare,
    convert,
    demo,
    distill,
    drift,
    duplicates,
    embed,
    eval,
    explore,
    fill_mask,
    generate,
    index,
    info,
    next_sentence,
    perplexity,
    plot,
    predict,
    prepare,
    search,
    senses,
    serve,
    similar,
    terms,
)

# Exit statuses. As in a shell, that of a signal is 128 plus its number.
USER_ERROR = 1
USAGE_ERROR = 2
BY_SIGNAL = 128
INTERRUPTED = 130
CLOSED_PIPE = 141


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
    commands: list[Any] = [
        demo.demo,
        prepare.prepare,
        terms.terms,
        similar.similar,
        analogy.analogy,
        embed.embed,
        collect.collect,
        search.search,
        duplicates.duplicates,
        collect.add,
        collect.remove,
        drift.drift,
        perplexity.perplexity,
        generate.generate,
        fill_mask.fill_mask,
        next_sentence.next_sentence,
        senses.senses,
        predict.predict,
        compare.compare,
        distill.distill,
        explore.explore,
        serve.serve,
        plot.plot,
        info.info,
        eval.eval,
        convert.convert,
        index.index,
    ]
    for command in commands:
        app.command(command)
    # These two have a command for each method or task, which takes a while to build. By name, they wait until used.
    app.command("firth.cli.commands.train:app", name="train", help="Train a model on your text.")
    app.command("firth.cli.commands.finetune:app", name="finetune", help="Train any model on your labelled examples.")
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    atexit.register(gc.freeze)  # the last collection of Numba's objects would take a tenth of a second
    with warnings.catch_warnings(), _cleaning_up_on_signals():
        warnings.simplefilter("always", FirthWarning)
        warnings.showwarning = _show_warning
        try:
            _app()(arguments, exit_on_error=False, print_error=False)
            output.flush()
        except (FirthError, CycloptsError) as error:
            print(f"firth: {error}", file=sys.stderr)
            sys.exit(USER_ERROR if isinstance(error, FirthError) else USAGE_ERROR)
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


def _show_warning(message: Warning | str, *origin: object, **named_origin: object) -> None:
    print(f"firth: warning: {message}", file=sys.stderr)


@contextmanager
def _cleaning_up_on_signals() -> Iterator[None]:
    """SIGTERM and a closed terminal unwind the command, so that its drafts and temporary files go."""
    numbers = _signals_to_handle()
    for number in numbers:
        signal.signal(number, lambda received, frame: sys.exit(BY_SIGNAL + received))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _signals_to_handle() -> list[signal.Signals]:
    if threading.current_thread() is not threading.main_thread():
        return []
    if "TORCHELASTIC_RUN_ID" in os.environ:  # a process may wait for a dead one, in code that no handler interrupts
        return []
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    return [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]  # nohup's choice stays
