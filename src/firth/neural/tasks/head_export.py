"""A fine-tuned transformer with its task's head, as a Hugging Face folder or an ONNX graph."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from firth.base.errors import InvalidValueError, require_extra
from firth.formats.huggingface import model_config
from firth.formats.stored import Arrays
from firth.models.tasks.thresholds import USUAL_THRESHOLD
from firth.neural.tasks.problems.answers import Answers
from firth.neural.tasks.problems.choices import Choices
from firth.neural.tasks.problems.labels import ClassSets, LabelProblem
from firth.neural.tasks.problems.problem import Problem
from firth.neural.tasks.problems.ratings import RatingProblem
from firth.neural.tasks.published_heads import HEADS, MULTI_LABEL, unnamed_label
from firth.neural.tasks.task_network import TaskNetwork
from firth.neural.tasks.task_parts import TaskParts
from firth.neural.tasks.tuned import TunedBackbone
from firth.neural.transformer.huggingface_export import ExportedHead

CHOICE_LABELS = 2  # transformers' default, which its head for choices does not read


def write_huggingface(parts: TaskParts, folder: Path, overwrite: bool) -> None:
    encoder = _tuned_backbone(parts, "huggingface").parts
    family = encoder.architecture.family_record
    task = parts.task
    head = HEADS[task.name]
    if head not in family.task_heads or _sums_both_orders(parts.network):
        cure = "Use the firth or the onnx format."
        raise InvalidValueError(f"transformers has no {family.class_prefix} for {task.name}. {cure}")

    weights, problem = _plain_head(parts.network)
    labels = _output_names(problem)
    stated = {"task": task.name, "window": task.window, "facts": problem.facts()}
    if isinstance(problem, ClassSets):
        stated["multi_label"] = True
    config = {
        "id2label": dict(enumerate(labels)),
        "label2id": {label: number for number, label in enumerate(labels)},
        "problem_type": _problem_type(problem),
        model_config.OWN_TASK: stated,
    }
    arrays = {f"{family.task_weights(head)}.{name}": weight for name, weight in weights.items()}
    encoder.export(
        folder, overwrite, ExportedHead(family.task_class(head), arrays, config, parts.network.backbone.window)
    )


def write_onnx(parts: TaskParts, path: Path, overwrite: bool) -> None:
    require_extra("onnx", "onnx", "The onnx format")
    from firth.neural.engines import onnx_engine
    from firth.neural.engines.onnx_heads import TaskLogits

    backbone = _tuned_backbone(parts, "onnx")
    weights, problem = _plain_head(parts.network)
    head = TaskLogits(
        weight=weights["weight"],
        bias=weights.get("bias"),
        pools=problem.pools,
        padding=backbone.parts.template.padding,
        window=backbone.window,
        metadata={"task": parts.task.name, **_how_to_read_logits(problem)},
    )
    onnx_engine.export(backbone.parts, path, backbone.is_int8, overwrite, head)


def _tuned_backbone(parts: TaskParts, format: str) -> TunedBackbone:
    backbone = parts.network.backbone
    if not isinstance(backbone, TunedBackbone):
        raise InvalidValueError(f"The {format} format is for a fine-tuned BERT or GPT, and this model is frozen.")
    return backbone


def _sums_both_orders(network: TaskNetwork) -> bool:
    return isinstance(network.problem, RatingProblem) and network.problem.sums_both_orders(network.backbone)


def _plain_head(network: TaskNetwork) -> tuple[Arrays, Problem]:
    """The head's weights and their problem. A similarity's scale goes into the weights, since other tools lack it."""
    weights = {name: weight.cpu().numpy() for name, weight in network.head.state_dict().items()}
    problem = network.problem
    if not isinstance(problem, RatingProblem) or (problem.mean == 0 and problem.deviation == 1):
        return weights, problem
    mean_of_one_order = problem.mean / 2 if _sums_both_orders(network) else problem.mean
    bias = weights.get("bias", np.zeros(1, np.float32))
    scaled = {"weight": weights["weight"] * problem.deviation, "bias": bias * problem.deviation + mean_of_one_order}
    return scaled, replace(problem, mean=0.0, deviation=1.0)


def _problem_type(problem: Problem) -> str | None:
    """It tells a pipeline to leave a number as it is, or to take a sigmoid in place of a softmax."""
    if isinstance(problem, RatingProblem):
        return "regression"
    return MULTI_LABEL if isinstance(problem, ClassSets) else None


def _how_to_read_logits(problem: Problem) -> dict[str, str]:
    facts: dict[str, object] = {"labels": _logit_names(problem)}
    if isinstance(problem, ClassSets):
        thresholds = problem.thresholds or [USUAL_THRESHOLD] * len(problem.labels)
        facts |= {"multi_label": True, "thresholds": thresholds, "always_one": problem.always_one}
    if isinstance(problem, Answers):
        facts["abstains"] = problem.abstains
    return {name: json.dumps(value, ensure_ascii=False) for name, value in facts.items()}


def _logit_names(problem: Problem) -> list[str]:
    if isinstance(problem, LabelProblem | RatingProblem) and problem.labels:
        return problem.labels
    return ["start", "end"] if isinstance(problem, Answers) else ["score"]


def _output_names(problem: Problem) -> list[str]:
    if isinstance(problem, LabelProblem | RatingProblem) and problem.labels:
        return problem.labels
    count = CHOICE_LABELS if isinstance(problem, Choices) else problem.outputs
    return [unnamed_label(number) for number in range(count)]
