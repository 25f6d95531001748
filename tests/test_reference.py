"""Every public name is in the manual's reference, with its arguments, result and errors."""

import re
from pathlib import Path

import griffe
import pytest

import firth

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def package():
    """As the reference sees it."""
    extensions = griffe.load_extensions(str(ROOT / "docs/hooks/public_members.py"))
    return griffe.load("firth", search_paths=[ROOT / "src"], extensions=extensions)


def section(title, docstring):
    found = re.search(rf"^{title}:\n((?:    .*\n?)+)", docstring, re.MULTILINE)
    return found[1] if found else ""


def gaps_of_call(function, docstring):
    arguments = [parameter.name for parameter in function.parameters if parameter.name not in ("self", "cls")]
    described = re.findall(r"^    (\w+): \S", section("Args", docstring), re.MULTILINE)
    if described != arguments:
        yield f"Args has {described}, not {arguments}"
    if str(function.returns) != "None" and not section("Returns", docstring):
        yield "no Returns"
    if arguments and not section("Raises", docstring):  # any argument can be a wrong one
        yield "no Raises"


def gaps_of(item):
    if not item.docstring:
        yield f"{item.name}: no docstring"
    elif item.is_function:
        yield from (f"{item.name}: {gap}" for gap in gaps_of_call(item, item.docstring.value))
    elif item.is_class:
        constructor = item.members.get("__init__")
        if constructor and "dataclass" not in item.labels:  # whose arguments are its fields
            yield from (f"{item.name}: {gap}" for gap in gaps_of_call(constructor, item.docstring.value))
        for name, member in item.all_members.items():
            if not name.startswith("_"):
                yield from gaps_of(member)


@pytest.mark.parametrize("name", firth.__all__)
def test_a_public_name_is_documented(name, package):
    assert list(gaps_of(package[name])) == []


def test_gaps_are_found():
    code = 'class Model:\n    """A model."""\n    size: int\n    def find(self, word) -> int:\n        """Finds."""'
    with griffe.temporary_visited_module(code) as module:
        gaps = list(gaps_of(module["Model"]))
    assert gaps == ["size: no docstring", "find: Args has [], not ['word']", "find: no Returns", "find: no Raises"]


def test_only_what_firth_itself_uses_is_hidden(package):
    assert {"dim", "most_similar"} <= set(package["Vectors"].all_members)
    assert {"parts", "stored", "from_parts"}.isdisjoint(package["Vectors"].all_members)
    assert "window" in package["SkipGram"].all_members
    assert "trainer" not in package["SkipGram"].all_members


def test_the_reference_lists_each_public_name_once():
    text = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/api/*.md"))
    assert sorted(re.findall(r"^::: firth\.(\w+)$", text, re.MULTILINE)) == sorted(firth.__all__)
