"""Task models from and to Hugging Face's folders, and to ONNX."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from firth.base.errors import InvalidValueError, require_extra
from firth.base.files import fault
from firth.data.labelled.entities import are_entity_tags
from firth.data.pieces.template import FIRST_VERSION
from firth.formats.huggingface import model_config
from firth.formats.huggingface.families import TaskHead
from firth.methods.base import MOST_WINDOW
from firth.methods.tasks import TASKS, Answer
from firth.methods.transformers import LEAST_WINDOW
from firth.neural.bert import Bert
from firth.neural.engines.hardware import Hardware
from firth.neural.tasks.problems.answers import USUAL_LONGEST
from firth.neural.tasks.problems.problem import Facts
from firth.neural.tasks.problems.ratings import RatingProblem
from firth.neural.tasks.task_parts import TaskParts, assemble, problem_kind
from firth.neural.tasks.tuned import Tuned
from firth.neural.transformer import published
from firth.neural.transformer.huggingface_export import Head
from firth.neural.transformer.transformer_model import TransformerModel
from firth.neural.transformer.transformer_parts import TransformerParts

HEADS = {
    "classify": TaskHead.SEQUENCE,
    "pair": TaskHead.SEQUENCE,
    "similarity": TaskHead.SEQUENCE,
    "choice": TaskHead.CHOICE,
    "tag": TaskHead.TOKEN,
    "answer": TaskHead.ANSWER,
}


def read_huggingface(folder: Path, lowercase: bool | None, hardware: Hardware) -> TaskParts:
    config = model_config.read_config(folder)
    head = model_config.task_head(config)
    assert head is not None
    if config.get("problem_type") == "multi_label_classification":
        cause = "its problem_type is multi_label_classification, and firth gives a text one label"
        raise fault(folder, None, f"{cause}. Use transformers for this model.")
    name = model_config.family_of(config).task_weights(head)
    parts, weights, longest = published.read(folder, lowercase, name)
    if parts.shape.is_causal and head == TaskHead.SEQUENCE and parts.template.version > FIRST_VERSION:
        parts = replace(parts, template=replace(parts.template, padding=config.get("pad_token_id")))
    try:
        outputs = len(weights[f"{name}.weight"])
        own = _stated(config, head, outputs) or _guessed(parts, head, outputs) | {"window": _window(head, longest)}
        task = TASKS[own["task"]](window=own.get("window"))
        problem = problem_kind(task)({"rules": parts.rules} | own["facts"])
        if problem.pools and isinstance(parts.network, Bert) and "pooler" not in parts.shape.outputs:
            raise KeyError("pooler")
        with torch.random.fork_rng([]):
            network = assemble(task, problem, [TransformerModel(parts, hardware)], False, hardware)
        own_weights = {key.removeprefix(f"{name}."): x for key, x in weights.items() if key.startswith(f"{name}.")}
        network.head.load_state_dict({key: torch.tensor(weight) for key, weight in own_weights.items()})
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise fault(folder, None, f"its {head} head is not a plain one ({cause}). Copy it again.") from error
    return TaskParts(task, network.requires_grad_(False), {}, [])


def write_huggingface(parts: TaskParts, folder: Path, overwrite: bool) -> None:
    encoder, task = _encoder(parts, "huggingface"), parts.task.name
    family = encoder.shape.traits
    head, facts = _plain_head(parts)
    if HEADS[task] not in family.task_heads or _orders(parts) > 1:
        cure = "Use the firth or the onnx format."
        raise InvalidValueError(f"transformers has no {family.class_prefix} for {task}. {cure}")
    labels = facts.get("labels") or [f"LABEL_{i}" for i in range(2 if task == "choice" else len(head["weight"]))]
    rules = {"rules": parts.network.problem.rules}
    config = {
        "id2label": dict(enumerate(labels)),
        "label2id": {label: number for number, label in enumerate(labels)},
        "problem_type": "regression" if task == "similarity" else None,  # or a pipeline would squash the number
        model_config.OWN_TASK: {"task": task, "window": parts.task.window, "facts": facts | rules},
    }
    arrays = {f"{family.task_weights(HEADS[task])}.{name}": array for name, array in head.items()}
    window = parts.network.backbone.window
    encoder.export(folder, overwrite, Head(family.task_class(HEADS[task]), arrays, config, window))


def write_onnx(parts: TaskParts, path: Path, overwrite: bool) -> None:
    require_extra("onnx", "onnx", "The onnx format")
    from firth.neural.engines import onnx_engine, onnx_graph

    encoder, (head, _) = _encoder(parts, "onnx"), _plain_head(parts)
    if encoder.shape.is_causal and encoder.template.has_segments:
        raise InvalidValueError(
            "This GPT reads token_type_ids, which its ONNX graph lacks. Use the huggingface format."
        )
    logits = onnx_graph.Head(head["weight"], head.get("bias"), parts.network.problem.pools, encoder.template.padding)
    onnx_engine.export(encoder, path, False, overwrite, logits)


def _encoder(parts: TaskParts, format: str) -> TransformerParts:
    if not isinstance(backbone := parts.network.backbone, Tuned):
        raise InvalidValueError(f"The {format} format is for a fine-tuned BERT or GPT, and this model is frozen.")
    return backbone.parts


def _orders(parts: TaskParts) -> int:
    problem = parts.network.problem
    return 2 if isinstance(problem, RatingProblem) and problem.sums_both_orders(parts.network.backbone) else 1


def _plain_head(parts: TaskParts) -> tuple[dict[str, np.ndarray], Facts]:
    """A similarity's head gives scores on the user's own scale. GPT's two orders get half of the mean each."""
    head = {name: weight.cpu().numpy() for name, weight in parts.network.head.state_dict().items()}
    facts = parts.network.problem.facts
    if "deviation" not in facts or (facts["mean"], facts["deviation"]) == (0, 1):
        return head, facts
    bias = head.get("bias", np.zeros(1, np.float32)) * facts["deviation"] + facts["mean"] / _orders(parts)
    return {"weight": head["weight"] * facts["deviation"], "bias": bias}, facts | {"mean": 0.0, "deviation": 1.0}


def _labels(config: dict[str, Any], outputs: int) -> list[str]:
    names = config.get("id2label") or {}
    return [str(names.get(str(number), f"LABEL_{number}")) for number in range(outputs)]


def _stated(config: dict[str, Any], head: TaskHead, outputs: int) -> dict[str, Any] | None:
    """What firth's export says of its task. transformers keeps that when it gives the model another head."""
    own = config.get(model_config.OWN_TASK)
    if not own or model_config.is_export(config):
        return own
    labels = _labels(config, outputs)
    is_same_kind = HEADS[own["task"]] == head and _is_regression(config, head, outputs) == (own["task"] == "similarity")
    has_same_outputs = (
        own["facts"]["labels"] == labels if "labels" in own["facts"] else head != TaskHead.SEQUENCE or outputs == 1
    )
    return own if is_same_kind and has_same_outputs else None


def _is_regression(config: dict[str, Any], head: TaskHead, outputs: int) -> bool:
    return head == TaskHead.SEQUENCE and (outputs == 1 or config.get("problem_type") == "regression")


def _window(head: TaskHead, longest: int) -> int:
    """Readers are trained on shorter windows than their tokenizers allow."""
    return int(np.clip(longest, LEAST_WINDOW, Answer.usual_window if head == TaskHead.ANSWER else MOST_WINDOW))


def _guessed(parts: TransformerParts, head: TaskHead, outputs: int) -> dict[str, Any]:
    """The task and the facts of a model that was trained elsewhere."""
    labels = _labels(parts.config, outputs)
    if head == TaskHead.TOKEN:
        words = parts.tokenizer.words
        unit = "characters" if sum(len(word) == 1 for word in words) > len(words) / 2 else "words"
        scheme = "other" if are_entity_tags(labels) else None
        return {"task": "tag", "facts": {"labels": labels, "unit": unit, "scheme": scheme, "first_piece": True}}
    if _is_regression(parts.config, head, outputs):
        if len(set(labels)) < outputs:
            raise ValueError("id2label gives two outputs one name")
        facts = {"mean": 0.0, "deviation": 1.0, "reads_pairs": True, "one_order": True}
        return {"task": "similarity", "facts": facts | ({"labels": labels} if outputs > 1 else {})}
    return {
        TaskHead.SEQUENCE: {"task": "classify", "facts": {"labels": labels, "reads_pairs": True}},
        TaskHead.CHOICE: {"task": "choice", "facts": {"first_option": "0"}},
        TaskHead.ANSWER: {"task": "answer", "facts": {"longest_answer": USUAL_LONGEST}},
    }[head]
