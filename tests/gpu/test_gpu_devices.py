"""The choice of a card, a card that is full, and several processes."""

import sys

import grammar
import numpy as np
import pytest
import torch
from helpers import refused, run
from on_gpu import DEVICE, needs_card

import firth
from firth.neural.engines.hardware import Hardware

IN_EACH_PROCESS = """
import os, sys, grammar, numpy, firth
method = firth.GPT(dim=32, layers=1, window=24, batch_tokens=256, epochs=1)
model = firth.train(grammar.sample(), method, device=sys.argv[1], threads=1)
numpy.save(f"{sys.argv[2]}/{os.environ['RANK']}.npy", model.embed(grammar.SENTENCES))
"""


@needs_card
def test_the_card_is_the_default():
    (history,) = firth.train(grammar.sample(), grammar.METHODS["nnlm"]).info()["history"]
    assert history["device"].startswith("cuda")
    assert (history["precision"] == "bfloat16") == torch.cuda.is_bf16_supported(including_emulation=False)


@needs_card
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_run_leaves_the_callers_random_numbers_on_the_card(device):
    torch.manual_seed(123)
    before = torch.cuda.get_rng_state()
    firth.train(grammar.sample(), grammar.METHODS["nnlm"], device=device, threads=1)
    assert torch.equal(torch.cuda.get_rng_state(), before)


@needs_card
@pytest.mark.parametrize("precision", ["int16", "int8"])
def test_integers_stay_on_the_processor(precision):
    assert Hardware.choose(None, precision, has_int8=True).device.type == "cpu"
    with refused("runs on the processor"):
        Hardware.choose(DEVICE, precision, has_int8=True)


@needs_card
def test_a_batch_that_does_not_fit_names_the_option_and_a_smaller_one_does():
    def train(batch_tokens):
        method = firth.GPT(dim=512, layers=4, window=64, batch_tokens=batch_tokens, epochs=1)
        return firth.train(grammar.sample(20_000), method, device=DEVICE)

    torch.cuda.empty_cache()
    room = torch.cuda.memory_reserved() + 2**30
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.get_device_properties(DEVICE).total_memory)
    try:
        with refused("Lower batch_tokens"):
            train(100_000)
        assert train(1024).info()["history"][-1]["stopped"] != "interrupted"
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


def test_two_processes_train_one_network_or_are_refused_a_shared_card(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(IN_EACH_PROCESS)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    done = run(*torchrun, "--nproc-per-node", 2, script, DEVICE, tmp_path)
    if DEVICE != "cpu" and torch.cuda.device_count() == 1:
        assert done.returncode != 0
        assert "Lower --nproc-per-node to 1" in done.stderr
    else:
        assert done.returncode == 0, done.stderr
        np.testing.assert_array_equal(np.load(tmp_path / "0.npy"), np.load(tmp_path / "1.npy"))
