"""Annotation files as people save them: JSON, delimited tables and rows of numbers. Errors name file and line."""

import csv
import json
import re
from collections.abc import Container
from pathlib import Path
from typing import Any

import numpy as np

from barehand.errors import BarehandError

MAX_FILE_BYTES = 4 * 2**30
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


def checked_size(path: Path) -> Path:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise BarehandError(f"{path} is over the limit of {MAX_FILE_BYTES // 2**30} GB for annotation files")
    return path


def read_json(path: Path) -> Any:
    try:
        return json.loads(checked_size(path).read_bytes())
    except RecursionError as error:
        raise BarehandError(f"{path} is nested beyond the limit of about 900 levels") from error
    except ValueError as error:
        raise BarehandError(f"{path} is not valid JSON: {error}") from error


def read_text(path: Path) -> str:
    try:
        return checked_size(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise BarehandError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def read_cells(path: Path) -> list[list[str]]:
    """The rows that are not blank, with cells stripped. Tabs, semicolons or commas may separate them."""
    lines = read_text(path).splitlines()
    # A decimal comma can appear between tabs or semicolons, but not the other way round.
    filled = [line for line in lines if line.strip()]
    delimiter = next((mark for mark in "\t;" if 2 * sum(mark in line for line in filled) > len(filled)), ",")
    try:
        rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)]
    except csv.Error as error:
        raise BarehandError(f"{path} is not a table: {error}") from error
    if delimiter != ",":
        rows = [[cell.replace(",", ".") if is_number(cell.replace(",", ".")) else cell for cell in row] for row in rows]
    return [row for row in rows if any(row)]


def read_fields(path: Path, widths: Container[int], names: int = 0) -> list[list[str]]:
    """Rows of numbers, after `names` leading words, in a file that has no header of its own.

    The row's known width settles whether a comma separates fields or is a decimal point. Titles are skipped.
    """
    rows: list[list[str]] = []
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        readings = [_fields(line, names, separators) for separators in (",;", ";")]
        row = next((row for row in readings if len(row) in widths and all(map(is_number, row[names:]))), None)
        is_title = not rows and 2 * sum(map(is_number, readings[0])) <= len(readings[0])
        if row:
            rows.append(row)
        elif readings[0] and not is_title:
            raise BarehandError(f"{path}, line {number}: these {len(readings[0])} values are not a row of this format")
    return rows


def read_numbers(path: Path, width: int) -> np.ndarray:
    return np.array(read_fields(path, [width]), float).reshape(-1, width)


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def _fields(line: str, names: int, separators: str) -> list[str]:
    line = line.replace('"', "").strip(f" \t{separators}")
    # A name may hold spaces, unless spaces are all that separates the fields.
    *head, rest = (
        re.split(f"[{separators}\t]" if re.search(f"[{separators}\t]", line) else " +", line, maxsplit=1)
        if names
        else [line]
    )
    return [
        *(name.strip() for name in head),
        *(cell.replace(",", ".") for cell in re.findall(rf"[^{separators}\s]+", rest)),
    ]
