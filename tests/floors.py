"""Checks that each of firth's dependencies is installed at its floor, and prints those versions as constraints."""

import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

TOOLS = ("dev", "docs")  # extras that firth does not import

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
extras = [line for name, lines in project["optional-dependencies"].items() if name not in TOOLS for line in lines]
faults = []
for requirement in map(Requirement, project["dependencies"] + extras):
    if requirement.name == project["name"] or (requirement.marker and not requirement.marker.evaluate()):
        continue
    installed = version(requirement.name)
    floors = [Version(bound.version) for bound in requirement.specifier if bound.operator == ">="]
    is_chosen_by_make = requirement.name == "torch"  # its floor is a download of several GB
    if Version(Version(installed).public) not in floors and not is_chosen_by_make:
        faults.append(f"{requirement} is tested at {installed}, which is not its floor.")
    print(f"{requirement.name}=={installed}")
sys.exit("\n".join(faults) or None)
