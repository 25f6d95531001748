"""The one way in for users' files: what kind a file is, and its records.

The kind:

    file = open_input(path, input_format, encoding)     # refuses HTML, PDF, Word and the like by name
    file.format                                         # an `InputFormat`, or None if nothing says what it is
    file.head(), file.lines(), file.blocks()            # `head` uses nothing up, not even of a pipe
    file = open_texts(path, input_format, encoding, column)
                                                        # where raw text may stand: "text", or a kind of table

Standard input and pipes can be opened only once, so pass the `InputFile` on, and not its path. Of any other file it
holds nothing open, and it can be read again. `a.zip/member` and `book.xlsx/sheet` are paths too.

Records, from an `InputFile` or from a frame (`is_frame`: pandas, Polars, Arrow or a Hugging Face data set):

    read_texts(file_or_frame, column)                   # a text for each line or record, empty ones included
    table = open_table(file_or_frame, wanted)           # the header is the row with the first of the wanted names
    table.names, table.class_names                      # the latter for columns of integer labels
    table.batches(["user", "item"])                     # the fast way: `RowBatch`es of these columns alone
    table.rows()                                        # (number, cells), all columns in the order of `names`
    table.place(number), table.fault(number, message)   # "a.csv, line 7"

A table is read once. Cells of CSV, TSV and Excel are strings; others have Python's types, and None where missing.

For readers that find a header in their own way, or do without one, and for nested JSON:

    grid = open_grid(file)                              # CSV, TSV, Excel, or a file of no known kind
    grid.readings                                       # each of the first rows, under each separator
    grid.rows(reading)                                  # (number, cells) from that row on, itself included
    json_items(file, wanted)                            # (number, item), in `json_unit(file)`s
"""

from firth.data.records.delimited import HEADER_WITHIN, SEPARATORS, header_readings
from firth.data.records.frames import is_frame
from firth.data.records.grid import Grid, HeaderReading
from firth.data.records.input_file import InputFile
from firth.data.records.json_records import json_items, json_unit
from firth.data.records.kinds import GRID_FORMATS, JSON_FORMATS, open_input, open_texts
from firth.data.records.opening import open_grid, open_table, read_texts
from firth.data.records.signatures import begins_like_table
from firth.data.records.table import RowBatch, Rows, Table

__all__ = [
    "GRID_FORMATS",
    "HEADER_WITHIN",
    "JSON_FORMATS",
    "SEPARATORS",
    "Grid",
    "HeaderReading",
    "InputFile",
    "RowBatch",
    "Rows",
    "Table",
    "begins_like_table",
    "header_readings",
    "is_frame",
    "json_items",
    "json_unit",
    "open_grid",
    "open_input",
    "open_table",
    "open_texts",
    "read_texts",
]
