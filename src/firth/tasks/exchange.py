"""Task models from and to Hugging Face's folders, and to ONNX."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from firth.errors import InvalidValueError, require_extra
from firth.files import fault
from firth.formats import huggingface
from firth.methods.tasks import TASKS
from firth.neural.hardware import Hardware
from firth.neural.transformers.bert import Bert
from firth.neural.transformers.model import TransformerModel
from firth.neural.transformers.parts import Parts, read_weights
from firth.tasks.entities import are_entity_tags
from firth.tasks.parts import TaskParts, assemble, problem_kind
from firth.tasks.problems.answers import USUAL_LONGEST
from firth.tasks.problems.base import Facts
from firth.tasks.tuned import Tuned

SEQUENCE, CHOICE, TOKEN, ANSWER = huggingface.TASK_HEADS
HEADS = {
    "classify": SEQUENCE,
    "pair": SEQUENCE,
    "similarity": SEQUENCE,
    "choice": CHOICE,
    "tag": TOKEN,
    "answer": ANSWER,
}
CLASSES = {  # transformers' name of each family, and the tasks that it has a class for
    "bert": ("Bert", set(HEADS)),
    "gpt2": ("GPT2", {"classify", "pair", "tag", "answer"}),
    "openai-gpt": ("OpenAIGPT", {"classify", "pair"}),
}
OWN_SETTINGS = "firth_task"  # in config.json


def read_huggingface(folder: Path, lowercase: bool | None, hardware: Hardware) -> TaskParts:
    weights = read_weights(folder)
    parts = Parts.published(folder, lowercase, weights)
    config, head = parts.config, huggingface.task_head(parts.config) or ""
    if config.get("problem_type") == "multi_label_classification":
        raise fault(folder, None, "it gives a text several labels at once, which firth does not do.")
    try:
        name = _head_name(parts.shape.family, head)
        own = config.get(OWN_SETTINGS) or _guessed(parts, head, len(weights[f"{name}.weight"]))
        task = TASKS[own["task"]](window=own.get("window"))
        problem = problem_kind(task)(own["facts"])
        if problem.pools and isinstance(parts.network, Bert) and "pooler" not in parts.shape.outputs:
            raise KeyError("pooler")
        with torch.random.fork_rng([]):
            network = assemble(task, problem, [TransformerModel(parts, hardware)], False, hardware)
        network.head.load_state_dict({k: torch.tensor(weights[f"{name}.{k}"]) for k in network.head.state_dict()})
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        raise fault(folder, None, f"its {head} head is not whole ({str(error)[:200]}). Copy it again.") from error
    return TaskParts(task, network.requires_grad_(False), {}, [])


def write_huggingface(parts: TaskParts, folder: Path, overwrite: bool) -> None:
    encoder, task = _encoder(parts, "huggingface"), parts.task.name
    (prefix, tasks), (head, facts) = CLASSES[encoder.shape.family], _plain_head(parts)
    if task not in tasks:
        raise InvalidValueError(f"transformers has no {prefix} for {task}. Use the firth or the onnx format.")
    labels = facts.get("labels") or [f"LABEL_{i}" for i in range(2 if task == "choice" else len(head["weight"]))]
    config = {key: value for key, value in encoder.config.items() if key not in ("problem_type", "_num_labels")} | {
        "id2label": dict(enumerate(labels)),
        "label2id": {label: number for number, label in enumerate(labels)},
        OWN_SETTINGS: {"task": task, "window": parts.task.window, "facts": facts},
    }
    arrays = {f"{_head_name(encoder.shape.family, HEADS[task])}.{name}": array for name, array in head.items()}
    replace(encoder, config=config).export(folder, overwrite, (f"{prefix}For{HEADS[task]}", arrays))


def write_onnx(parts: TaskParts, path: Path, overwrite: bool) -> None:
    require_extra("onnx", "onnx", "The onnx format")
    from firth.neural.transformers import onnx_engine, onnx_graph

    encoder, (head, _) = _encoder(parts, "onnx"), _plain_head(parts)
    logits = onnx_graph.Head(head["weight"], head.get("bias"), parts.network.problem.pools)
    onnx_engine.export(encoder, path, False, overwrite, logits)


def _encoder(parts: TaskParts, format: str) -> Parts:
    if not isinstance(backbone := parts.network.backbone, Tuned):
        raise InvalidValueError(f"The {format} format is for a fine-tuned BERT or GPT, and this model is frozen.")
    return backbone.parts


def _plain_head(parts: TaskParts) -> tuple[dict[str, np.ndarray], Facts]:
    """A similarity's head gives scores on the user's own scale. GPT's two orders get half of the mean each."""
    head = {name: weight.cpu().numpy() for name, weight in parts.network.head.state_dict().items()}
    if "deviation" not in (facts := parts.network.problem.facts):
        return head, facts
    mean = facts["mean"] / (1 + parts.network.backbone.is_causal)
    bias = head.get("bias", np.zeros(1, np.float32)) * facts["deviation"] + mean
    return {"weight": head["weight"] * facts["deviation"], "bias": bias}, {"mean": 0.0, "deviation": 1.0}


def _head_name(family: str, head: str) -> str:
    return "qa_outputs" if head == ANSWER else "score" if head == SEQUENCE and family != "bert" else "classifier"


def _guessed(parts: Parts, head: str, outputs: int) -> dict[str, Any]:
    """The task and the facts of a model that was trained elsewhere."""
    names = parts.config.get("id2label") or {}
    labels = [str(names.get(str(number), f"LABEL_{number}")) for number in range(outputs)]
    if head == TOKEN:
        words = parts.tokenizer.words
        unit = "characters" if sum(len(word) == 1 for word in words) > len(words) / 2 else "words"
        return {
            "task": "tag",
            "facts": {"labels": labels, "unit": unit, "scheme": "other" if are_entity_tags(labels) else None},
        }
    if head == SEQUENCE and outputs > 1:
        return {"task": "classify", "facts": {"labels": labels, "reads_pairs": True}}
    return {
        SEQUENCE: {"task": "similarity", "facts": {"mean": 0.0, "deviation": 1.0}},
        CHOICE: {"task": "choice", "facts": {"first_option": "0"}},
        ANSWER: {"task": "answer", "facts": {"longest_answer": USUAL_LONGEST}},
    }[head]
