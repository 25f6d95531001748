"""A task model from a Hugging Face folder: one of firth's exports, or a model that was trained elsewhere."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from firth.base.files import fault
from firth.data.labelled.entities import are_entity_tags
from firth.data.pieces.template import FIRST_VERSION
from firth.formats.huggingface import model_config
from firth.formats.huggingface.families import TaskHead
from firth.formats.stored import Arrays
from firth.methods.base import MOST_WINDOW
from firth.methods.tasks import TASKS, Answer, Choice, Classify, Similarity, Tag, Task
from firth.methods.transformers import LEAST_WINDOW
from firth.neural.bert import Bert
from firth.neural.engines.hardware import Hardware
from firth.neural.tasks.abstaining import has_learnt_to_abstain
from firth.neural.tasks.problems.answers import USUAL_LONGEST, Answers
from firth.neural.tasks.problems.choices import Choices
from firth.neural.tasks.problems.labels import Classes, ClassSets
from firth.neural.tasks.problems.problem import Problem
from firth.neural.tasks.problems.ratings import RatingProblem
from firth.neural.tasks.problems.tags import Tags
from firth.neural.tasks.task_parts import TaskParts, problem_kind, tuned_network
from firth.neural.transformer import published
from firth.neural.transformer.transformer_model import TransformerModel
from firth.neural.transformer.transformer_parts import TransformerParts

MULTI_LABEL = "multi_label_classification"  # a `problem_type`
HEADS = {  # by the task's name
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
    head_name = model_config.family_of(config).task_weights(head)
    parts, weights, longest = published.read(folder, lowercase, head_name)
    if parts.architecture.is_causal and head == TaskHead.SEQUENCE and parts.template.version > FIRST_VERSION:
        parts = replace(parts, template=replace(parts.template, padding=config.get("pad_token_id")))

    try:
        labels = _output_names(config, len(weights[f"{head_name}.weight"]))
        is_stated = _states_its_task(config, head, labels)
        if is_stated:
            task, problem = _stated_task(config, parts.rules)
        else:
            task, problem = _guessed_task(parts, head, labels, _window(head, longest))
        task = task.for_a_network()
        if problem.pools and isinstance(parts.network, Bert) and "pooler" not in parts.architecture.outputs:
            raise KeyError(parts.architecture.family_record.task_poolers.get(head, "pooler"))
        with torch.random.fork_rng([]):  # loading leaves the caller's random numbers as they are
            network = tuned_network(task, problem, TransformerModel(parts, hardware), hardware)
        network.head.load_state_dict(_tensors_under(f"{head_name}.", weights))
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise fault(folder, None, f"its {head} head is not a plain one ({cause}). Copy it again.") from error
    if isinstance(problem, Answers) and not is_stated:
        abstains = has_learnt_to_abstain(network.to(hardware.device), problem, hardware)
        network.problem = replace(problem, abstains=abstains)
    return TaskParts(task, network.requires_grad_(False), columns={}, history=[])


def unnamed_label(number: int) -> str:
    """What transformers calls an output that has no name."""
    return f"LABEL_{number}"


def _output_names(config: dict[str, Any], outputs: int) -> list[str]:
    names = config.get("id2label") or {}
    return [str(names.get(str(number), unnamed_label(number))) for number in range(outputs)]


def _tensors_under(prefix: str, weights: Arrays) -> dict[str, torch.Tensor]:
    names = [name for name in weights if name.startswith(prefix)]
    return {name.removeprefix(prefix): torch.tensor(weights[name]) for name in names}


def _states_its_task(config: dict[str, Any], head: TaskHead, labels: list[str]) -> bool:
    """firth's export does. transformers keeps that statement when it gives the model another head, so it must fit."""
    stated = config.get(model_config.OWN_TASK)
    if not stated:
        return False
    if model_config.is_export(config):
        return True
    is_similarity = stated["task"] == Similarity.name
    if HEADS[stated["task"]] != head or _is_regression(config, head, labels) != is_similarity:
        return False
    if stated.get("multi_label", False) != _is_multi_label(config, head):
        return False
    if "labels" in stated["facts"]:
        return stated["facts"]["labels"] == labels
    return head != TaskHead.SEQUENCE or len(labels) == 1


def _stated_task(config: dict[str, Any], rules: int) -> tuple[Task, Problem]:
    """An export that names no rules has those of its transformer."""
    stated = config[model_config.OWN_TASK]
    task = TASKS[stated["task"]](window=stated.get("window"))
    if stated.get("multi_label"):
        task = Classify(window=task.window, multi_label=True)
    facts = {"rules": rules} | stated["facts"]
    return task, problem_kind(task)(**facts)


def _guessed_task(parts: TransformerParts, head: TaskHead, labels: list[str], window: int) -> tuple[Task, Problem]:
    rules = parts.rules
    if head == TaskHead.TOKEN:
        return Tag(window=window), _guessed_tags(parts, labels)
    if head == TaskHead.CHOICE:
        return Choice(window=window), Choices(first_option="0", rules=rules)
    if head == TaskHead.ANSWER:
        return Answer(window=window), Answers(longest_answer=USUAL_LONGEST, rules=rules)
    if _is_multi_label(parts.config, head):
        _require_distinct(labels)
        return Classify(window=window, multi_label=True), ClassSets(labels=labels, reads_pairs=True, rules=rules)
    if _is_regression(parts.config, head, labels):
        return Similarity(window=window), _guessed_ratings(labels, rules)
    return Classify(window=window), Classes(labels=labels, reads_pairs=True, rules=rules)


def _guessed_tags(parts: TransformerParts, labels: list[str]) -> Tags:
    """A model whose pieces are mostly single characters tags characters."""
    pieces = parts.tokenizer.words
    characters = [piece for piece in pieces if len(piece) == 1]
    return Tags(
        labels=labels,
        unit="characters" if len(characters) > len(pieces) / 2 else "words",
        scheme="other" if are_entity_tags(labels) else None,
        first_piece=True,
        rules=parts.rules,
    )


def _require_distinct(labels: list[str]) -> None:
    if len(set(labels)) < len(labels):
        raise ValueError("id2label gives two outputs one name")


def _guessed_ratings(labels: list[str], rules: int) -> RatingProblem:
    _require_distinct(labels)
    names = labels if len(labels) > 1 else None
    return RatingProblem(mean=0.0, deviation=1.0, reads_pairs=True, one_order=True, labels=names, rules=rules)


def _is_multi_label(config: dict[str, Any], head: TaskHead) -> bool:
    return head == TaskHead.SEQUENCE and config.get("problem_type") == MULTI_LABEL


def _is_regression(config: dict[str, Any], head: TaskHead, labels: list[str]) -> bool:
    gives_numbers = len(labels) == 1 or config.get("problem_type") == "regression"
    return head == TaskHead.SEQUENCE and gives_numbers and not _is_multi_label(config, head)


def _window(head: TaskHead, longest: int) -> int:
    """Models that answer questions are trained on shorter windows than their tokenizers allow."""
    most = Answer.usual_window if head == TaskHead.ANSWER else MOST_WINDOW
    return min(max(longest, LEAST_WINDOW), most)
