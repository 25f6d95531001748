"""Every public name is in the manual's reference, with its arguments, result and errors."""

import re
from pathlib import Path

import griffe
import pytest

import firth

ROOT = Path(__file__).parents[1]
TYPES = ROOT / "docs/api/types.md"
OTHERS_TYPES = ["Any", "ArrayLike", "Iterable", "Literal", "None", "Sequence", "Tensor"]


@pytest.fixture(scope="module")
def package():
    """As the reference sees it."""
    hooks = [str(ROOT / "docs/hooks" / name) for name in ("public_members.py", "plain_signatures.py")]
    extensions = griffe.load_extensions(*hooks)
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


def test_signatures_show_values_in_place_of_private_names(package):
    assert package["train"].parameters["seed"].default == "1"
    assert str(package["SkipGram.window"].annotation) == "int"
    assert "'hierarchical'" in str(package["SkipGram.loss"].annotation)
    assert package["Prediction.probabilities"].value is None


def test_every_type_in_a_signature_is_public_or_explained(package):
    items = [item for name in firth.__all__ for item in (package[name], *package[name].all_members.values())]
    shown = [item for item in items if item.name == "__init__" or not item.name.startswith("_")]
    hints = [item.annotation for item in shown if not item.is_class]
    hints += [parameter.annotation for item in shown if item.is_function for parameter in item.parameters]
    names = set(re.findall(r"\b[A-Z]\w+", " ".join(map(str, hints))))
    explained = re.findall(r"\w+", " ".join(re.findall(r"^\| (.*?) \|", TYPES.read_text("utf-8"), re.MULTILINE)))
    assert "Texts" in names
    assert names - {*firth.__all__, *explained, *OTHERS_TYPES} == set()


def test_the_reference_lists_each_public_name_once():
    text = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/api/*.md"))
    assert sorted(re.findall(r"^::: firth\.(\w+)$", text, re.MULTILINE)) == sorted(firth.__all__)
