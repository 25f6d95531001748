"""Whether a published model has learnt to say that a passage has no answer. Its files do not tell, so it is asked.

A model that has only learnt from answerable questions may still score its summary highest on a passage about something
else. But to a question that nearly fits, it gives the span of the right kind. SQuAD 2.0 teaches it not to.
"""

from dataclasses import replace
from typing import NamedTuple

from firth.base.errors import ignored_warnings
from firth.models.tasks.definition import Example
from firth.neural.engines.hardware import Hardware
from firth.neural.tasks.problems.answers import Answers
from firth.neural.tasks.task_network import TaskNetwork


class Quiz(NamedTuple):
    passage: str
    question: str
    answer: str
    near_misses: tuple[str, ...]  # questions that the passage does not answer


QUIZZES = (
    Quiz(
        "The town's first bridge was built in 1874 by Clara Webb. It is 120 metres long, and is made of iron.",
        "When was the first bridge built?",
        "1874",
        (
            "When was the town's second bridge destroyed?",
            "Who built the town's first hospital?",
            "How long is the town's tunnel?",
            "What is the church made of?",
            "Who sold the bridge in 1990?",
        ),
    ),
    Quiz(
        "镇上的第一座桥建于1874年，由李文华设计。桥长120米，用铁建成。",
        "第一座桥建于哪一年？",
        "1874",
        (
            "镇上的第二座桥毁于哪一年？",
            "镇上的第一家医院是谁设计的？",
            "镇上的隧道有多长？",
            "教堂是用什么建成的？",
            "1990年是谁卖掉了这座桥？",
        ),
    ),
)


def has_learnt_to_abstain(network: TaskNetwork, problem: Answers, hardware: Hardware) -> bool:
    """It is judged in the first language whose plain question it can answer."""
    asked = network.with_problem(replace(problem, abstains=True))
    for quiz in QUIZZES:
        examples = [Example((question, quiz.passage)) for question in (quiz.question, *quiz.near_misses)]
        with ignored_warnings():  # of words that it cannot read
            items = asked.items_of(examples)
        plain, *others = asked.results(examples, items, hardware, lambda share: None)
        if quiz.answer in plain.text:
            return len([span for span in others if not span.text]) > len(others) / 2
    return False
