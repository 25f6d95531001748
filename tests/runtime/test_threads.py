import os
import sys

import pytest
import torch
from helpers import FIXTURES, refused, run

import firth
from firth.runtime.threads import results_in_order

SAVED = FIXTURES / "v1"
TEXTS = ["the cat runs", "dogs never run"] * 5


@pytest.fixture
def seen_threads():
    """The numbers of threads with which any layer has run."""
    seen = set()
    earlier = torch.get_num_threads()
    with torch.nn.modules.module.register_module_forward_hook(lambda *_: seen.add(torch.get_num_threads())):
        yield seen
    assert torch.get_num_threads() == earlier


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("rnnlm", lambda model, threads: model.embed(TEXTS, threads=threads)),
        ("bert", lambda model, threads: model.encode(TEXTS, threads=threads)),
        ("task-classify", lambda model, threads: model.predict(TEXTS, threads=threads)),
        ("bert", lambda model, threads: firth.distill(model, TEXTS, threads=threads)),
    ],
)
def test_a_network_runs_on_the_threads_that_a_call_asks_for(name, call, seen_threads):
    model = firth.load(SAVED / name, precision="float32")
    call(model, 3)
    assert seen_threads == {3}
    with refused("threads"):
        call(model, 0)


@pytest.mark.parametrize(("command", "name"), [("embed", "bert"), ("predict", "task-classify"), ("distill", "bert")])
def test_and_on_those_that_a_command_asks_for(command, name, seen_threads, cli, write, tmp_path):
    output = tmp_path / {"embed": "out.npy", "predict": "out.jsonl", "distill": "out"}[command]
    cli(command, SAVED / name, write("\n".join(TEXTS)), "-o", output, "--threads", 3, "--precision", "float32")
    assert seen_threads == {3}
    assert os.environ.get("RAYON_NUM_THREADS") != "3"


@pytest.mark.slow
def test_a_commands_limit_holds_for_a_later_import_and_on_other_threads():
    program = """if True:
        from concurrent.futures import ThreadPoolExecutor
        from firth.runtime.threads import command_threads
        with command_threads(1):
            import torch
            assert ThreadPoolExecutor().submit(torch.get_num_threads).result() == 1
    """
    done = run(sys.executable, "-c", program)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("count", [0, 1, 50])
def test_results_come_in_the_order_of_their_jobs(count, threads):
    assert list(results_in_order((number.__int__ for number in range(count)), threads)) == list(range(count))
