"""What import-linter's layers do not hold."""

import ast
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
from helpers import run

import firth

SOURCES = sorted(Path(firth.__file__).parent.rglob("*.py"))


def test_no_two_classes_share_a_name():
    trees = [ast.parse(source.read_text("utf-8")) for source in SOURCES]
    names = Counter(node.name for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    assert names["Vectors"] == 1
    assert [name for name, count in names.items() if count > 1] == []


def test_no_module_imports_an_underscored_name():
    nodes = [node for source in SOURCES for node in ast.walk(ast.parse(source.read_text("utf-8")))]
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.module.startswith("firth")]
    assert imports
    assert [alias.name for node in imports for alias in node.names if alias.name.startswith("_")] == []


def test_no_imports_form_a_circle():
    graph = grimp.build_graph("firth", cache_dir=None)
    imported = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    in_order = list(TopologicalSorter(imported).static_order())  # raises with the circle
    assert in_order.index("firth.base.errors") < in_order.index("firth.api")


def test_labelled_data_and_scores_need_no_pytorch():
    modules = grimp.build_graph("firth", cache_dir=None).find_descendants("firth.data")
    assert {"firth.data.scores", "firth.data.labelled.conll"} <= modules
    done = run(sys.executable, "-c", f"import sys, {', '.join(modules)}; sys.exit('torch' in sys.modules)")
    assert done.returncode == 0, done.stderr
