"""The cards are mocks, and their messages are those that PyTorch gives."""

import pickle
from types import SimpleNamespace

import pytest
import torch
from every_kind import KINDS, in_process, outputs
from helpers import refused

import firth
from firth.neural.engines.hardware import Hardware
from firth.runtime.run import Run

TOO_OLD = torch.AcceleratorError("CUDA error: no kernel image is available for execution on the device\nSearch for")
FAULTS = [
    TOO_OLD,
    RuntimeError("The NVIDIA driver on your system is too old (found version 11040)."),
    torch.OutOfMemoryError("CUDA out of memory."),
    torch.cuda.DeferredCudaCallError("CUDA call failed lazily at initialization with error: device >= 0"),
]


@pytest.fixture
def cards(monkeypatch):
    """Takes each card's fault, or None for one that works."""

    def install(*faults):
        def ones(size, device):
            index = torch.device(device).index or 0
            if faults[index]:
                raise faults[index]
            return SimpleNamespace(item=lambda: 1.0, device=torch.device("cuda", index))

        monkeypatch.setattr(torch, "ones", ones)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(faults))
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (8, 0))
        monkeypatch.setattr(torch.cuda, "set_device", lambda device: None)

    return install


def pretend_on_card(model, index):
    """Without a card, no public call puts a model on one."""
    (hardware,) = (value for value in vars(model).values() if isinstance(value, Hardware))
    vars(hardware).update(vars(Hardware(torch.device("cuda", index), hardware.precision)))


def device(name=None):
    return str(Hardware.choose(name, None).device)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_card_that_does_not_work_is_passed_over_unless_it_is_named(cards, fault):
    cards(fault)
    assert device() == "cpu"
    with refused(r"cannot use cuda \([^\n]+\)\. Set device \(--device\) to cpu"):
        device("cuda")


def test_the_first_card_that_works_is_the_default(cards):
    cards(TOO_OLD, None, None)
    assert device() == "cuda:1"


def test_the_processes_of_a_run_take_the_processor_only_together(cards, monkeypatch):
    for name, value in {"TORCHELASTIC_RUN_ID": "run", "WORLD_SIZE": "2", "LOCAL_RANK": "1"}.items():
        monkeypatch.setenv(name, value)
    cards(None, None)
    assert device() == "cuda:1"
    cards(TOO_OLD, TOO_OLD)
    assert device() == "cpu"
    cards(None, TOO_OLD)
    with refused("cannot use cuda:1"):
        device()


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a card that does not work")
def test_a_model_trains_beside_a_card_that_does_not_work(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    model = firth.train(["a b c"] * 20, firth.NNLM(dim=4, epochs=1), threads=1)
    assert model.info()["history"][0]["device"] == "cpu"


def test_training_names_the_cure_where_pytorch_insists_on_starting_cuda(cards, monkeypatch):
    def current_stream():
        raise RuntimeError("Cannot re-initialize CUDA in forked subprocess.")

    cards(TOO_OLD)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "current_stream", current_stream)
    with refused("spawn.*CUDA_VISIBLE_DEVICES"), Hardware.choose(None, None).reserved(Run(threads=1, seed=0)):
        pass


@pytest.mark.parametrize("name", ["rnnlm", "gpt2", "task-classify"])
def test_a_model_on_a_card_is_refused_in_a_forked_child(name):
    model = KINDS[name]()
    outputs(model)
    pretend_on_card(model, 0)
    assert 'get_context("spawn")' in str(in_process("fork", outputs, model))


def test_a_model_from_a_card_that_is_not_here_is_unpickled_on_the_processor():
    model = KINDS["bert"]()
    expected = outputs(model)
    pretend_on_card(model, 99)
    assert outputs(pickle.loads(pickle.dumps(model))) == expected
