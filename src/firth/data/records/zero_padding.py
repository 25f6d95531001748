"""The numbers that an .xlsx file shows with leading zeros, such as postal codes. Calamine gives no cell's format."""

import re
import zipfile
from typing import IO
from xml.etree import ElementTree

STYLES = "xl/styles.xml"
WORKBOOK = "xl/workbook.xml"
RELATIONS = "xl/_rels/workbook.xml.rels"
LETTERS = 26

_ZEROS = re.compile(r"(0{2,})(;.*)?")
_REFERENCE = re.compile(r"([A-Z]+)(\d+)")


def padded_cells(stored: IO[bytes], sheet: str) -> dict[tuple[int, int], int]:
    """The number of digits shown in each such cell, by its row and column from 0."""
    if not zipfile.is_zipfile(stored):
        return {}
    archive = zipfile.ZipFile(stored)
    widths = _widths_of_styles(archive) if {STYLES, WORKBOOK, RELATIONS} <= set(archive.namelist()) else {}
    if not widths:
        return {}
    cells = {}
    with archive.open(_part_of(archive, sheet)) as part:
        for _, element in ElementTree.iterparse(part):
            is_padded_number = element.get("s") in widths and element.get("t", "n") == "n"
            reference = _REFERENCE.fullmatch(element.get("r", "")) if is_padded_number else None
            if reference:
                cells[int(reference[2]) - 1, _column_index(reference[1])] = widths[element.attrib["s"]]
            element.clear()
    return cells


def _widths_of_styles(archive: zipfile.ZipFile) -> dict[str, int]:
    styles = ElementTree.fromstring(archive.read(STYLES))
    codes = {code.get("numFmtId"): code.get("formatCode", "") for code in styles.iterfind("{*}numFmts/{*}numFmt")}
    widths = {}
    for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
        zeros = _ZEROS.fullmatch(codes.get(style.get("numFmtId"), ""))
        if zeros:
            widths[str(number)] = len(zeros[1])
    return widths


def _part_of(archive: zipfile.ZipFile, sheet: str) -> str:
    sheets = ElementTree.fromstring(archive.read(WORKBOOK)).iterfind("{*}sheets/{*}sheet")
    attributes = next(element.attrib for element in sheets if element.get("name") == sheet)
    relation = next(value for key, value in attributes.items() if key.endswith("}id"))
    relations = ElementTree.fromstring(archive.read(RELATIONS))
    target = next(element.attrib["Target"] for element in relations if element.get("Id") == relation)
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _column_index(letters: str) -> int:
    number = 0
    for letter in letters:
        number = number * LETTERS + ord(letter) - ord("A") + 1
    return number - 1
