"""The cards are mocks, and their messages are those that PyTorch gives."""

import pickle
from types import SimpleNamespace

import pytest
import torch
from every_kind import KINDS, in_process, outputs
from helpers import refused

import firth
from firth.neural.engines.hardware import Hardware
from firth.neural.training import gradient_group
from firth.runtime import cluster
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


@pytest.fixture
def second_process(monkeypatch):
    for name, value in {"TORCHELASTIC_RUN_ID": "run", "WORLD_SIZE": "2", "RANK": "1", "LOCAL_RANK": "1"}.items():
        monkeypatch.setenv(name, value)


def test_a_process_without_a_card_of_its_own_is_refused(cards, second_process):
    cards(None)
    for name in (None, "cuda"):
        with refused("Lower --nproc-per-node to 1"):
            device(name)
    assert device("cpu") == "cpu"
    cards(TOO_OLD)
    assert device() == "cpu"


def test_several_processes_pass_over_mps(cards, second_process, monkeypatch):
    cards()
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", lambda size, device: SimpleNamespace(item=float, device=torch.device(device)))
    assert device() == "cpu"
    monkeypatch.setenv("WORLD_SIZE", "1")
    assert device() == "mps"


def test_the_processes_join_over_gloo_even_beside_a_card(monkeypatch):
    backends = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.distributed, "rendezvous", lambda _: iter([(torch.distributed.HashStore(), 0, 1)]))
    monkeypatch.setattr(torch.distributed, "init_process_group", lambda backend, **_: backends.append(backend))
    cluster._joined.__wrapped__()
    assert backends == ["gloo"]


def test_gradients_go_over_nccl_only_if_each_process_has_its_own_card(monkeypatch):
    def group(*names):
        devices = list(map(torch.device, names))
        others = SimpleNamespace(size=len(names), text_of=lambda rank, _: gradient_group._name_of(devices[rank]))
        return gradient_group.gradient_group(others, devices[0])

    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: SimpleNamespace(uuid=device.index))
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: True)
    monkeypatch.setattr(gradient_group, "_nccl_group", lambda: "nccl")
    assert [group("cuda:0", "cuda:1"), group("cuda:0", "cpu"), group("cpu", "cpu")] == ["nccl", None, None]
    with refused("the same GPU"):
        group("cuda:0", "cuda:1", "cuda:0")
    with refused("cannot train on mps"):
        group("mps", "mps")
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: False)
    assert group("cuda:0", "cuda:1") is None


def test_the_processes_of_a_run_take_the_processor_only_together(cards, second_process):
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
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)  # PyTorch 2.11 asks these two
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", current_stream)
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
