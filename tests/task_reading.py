"""Task data as training reads it, without a model."""

import json

from firth.base.options import RULES
from firth.data.labelled import record_sources
from firth.data.labelled.columns import Columns
from firth.methods.tasks import TASKS
from firth.neural.tasks.task_parts import problem_kind


def learnt(task, source, input_format=None, **columns):
    kind = problem_kind(TASKS[task]())
    records = record_sources.read(source, Columns(kind.layout, True, Columns.asked_for(**columns)), None, input_format)
    problem = kind.learnt_from(records, RULES)
    return problem, problem.examples(records, labelled=True)


def read(task, source, **columns):
    _, examples = learnt(task, source, **columns)
    return [(*example.texts, example.target) for example in examples]


def unlabelled(task, source, input_format=None, **columns):
    """Each record's values, as `predict` gets them."""
    layout = problem_kind(TASKS[task]()).layout
    records = record_sources.read(source, Columns(layout, False, Columns.asked_for(**columns)), None, input_format)
    return [record.values for record in records]


def json_lines(items):
    return "".join(json.dumps(item) + "\n" for item in items)
