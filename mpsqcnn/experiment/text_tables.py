"""Shots as lines of text: an outcome, an outcome and its count, or bases and an outcome."""

import csv
import re
from collections.abc import Sequence

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError
from mpsqcnn.experiment.outcomes import NAMED_COLUMNS, Shots, unknown_symbol, zero_padded

Column = Sequence[str]

_DELIMITERS = ";\t,:|"  # a semicolon first, since a comma beside it is a decimal one
_COUNT = re.compile(r"counts?|shots|n|frequency|freq|occurrences|hits")
_OUTCOME = re.compile(r"(bit ?_?strings?|bits|outcomes?|states?|results?|measurements?|samples?)")
_INDEX = re.compile(r"shot|index|id|repetition|snapshot|unnamed: 0")
_QUBIT = re.compile(r"(q|c|qubit|clbit|wire)[ _(\[]?([0-9]+)[)\]]?")
_BASES = re.compile("[XYZxyz]+")
_DATA = re.compile(r"""[='"]*[-+]?[0-9]|(true|false)$""", re.IGNORECASE)
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A|##+(?:[,;\t]|$))")  # but no spreadsheet's error
_EXPONENT = re.compile(r"[0-9]\.([0-9]+)[eE]\+(0[0-9]|1[0-4])")  # as `np.savetxt` writes any number
_NO_NAME = "?"
_BITS = {"true": "1", "false": "0", "1.0": "1", "0.0": "0"}


def read_table(text: str, width: int) -> Shots:
    """`width` is the number of bits that the network measures."""
    names, columns = _columns(text)
    if len(columns) > 1 and _is_index(names[0], columns, width):
        names, columns = names[1:], columns[1:]
    named = dict(zip(names, columns, strict=True))
    counts = [column for name, column in named.items() if _COUNT.fullmatch(name)]
    outcomes = [column for name, column in named.items() if _OUTCOME.fullmatch(name)]
    bases = [column for column in columns if any(map(_BASES.fullmatch, column[:2]))]
    others = [column for column in columns if not any(column is c for c in counts + bases)]
    if len(counts) > 1 or len(outcomes) > 1 or len(bases) > 1 or not others:
        raise InputError("expected one column of outcomes, and at most one of counts or of bases")
    if bases:
        if counts or len(outcomes or others) > 1:
            raise InputError("a snapshot is one line, with its bases and its bits, such as XZY,010")
        return _snapshots(bases[0], (outcomes or others)[0])
    qubits = {int(m[2]): named[m[0]] for m in map(_QUBIT.fullmatch, names) if m}
    if len(qubits) > 1:
        ordered = _joined([qubits[number] for number in sorted(qubits)])
        return Shots(ordered, counts[0] if counts else None, NAMED_COLUMNS)
    if counts:
        return Shots(_joined(outcomes or others), counts[0])
    if len(columns) > 1 and _ends_in_counts(columns, width):
        return Shots(_joined(columns[:-1]), columns[-1])
    return Shots(_joined(columns))


def _columns(text: str) -> tuple[list[str], list[Column]]:
    """The names in lower case, if there is a header, and the cells under each."""
    lines = [
        (number, line)
        for number, line in enumerate(text.splitlines(), 1)
        if line.strip(f' "{_DELIMITERS}') and not _COMMENT.match(line)
    ]
    if not lines:
        raise InputError("there are no shots")
    delimiter = next((mark for mark in _DELIMITERS if mark in lines[-1][1]), None)

    def cells(line: str) -> list[str]:
        found = next(csv.reader([line], delimiter=delimiter)) if delimiter else line.split()
        found = [cell.strip().strip('"') for cell in found]
        while found and not found[-1]:
            found.pop()
        return found

    try:
        rows = [cells(line) for _, line in lines]
    except csv.Error as error:
        raise InputError(f"it is no table: {error}") from None
    first = next((k for k, row in enumerate(rows) if _is_data(row)), None)
    if first is None:
        raise InputError(f"no line holds an outcome; the first is {lines[0][1][:40]!r}")
    count = len(rows[first])
    for (number, line), row in zip(lines[first:], rows[first:], strict=True):
        if len(row) != count:
            raise InputError(
                f"line {number}, {line[:40]!r}, has {len(row)} cells, "
                f"but line {lines[first][0]} has {count}"
            )
    return _names(rows[:first], count), [_plain(c) for c in zip(*rows[first:], strict=True)]


def _names(headings: list[list[str]], count: int) -> list[str]:
    """A title may stand above the header, and a line of units below it."""
    rows = [[cell.lower() for cell in row] for row in reversed(headings)]
    for row in rows:
        known = [n for n in row if any(p.fullmatch(n) for p in (_COUNT, _OUTCOME, _INDEX, _QUBIT))]
        if known and len(row) == count:
            return row
        if len(known) == len(row):
            raise InputError(f"the header names {len(row)} columns, but the lines have {count}")
    return rows[0] if rows and len(rows[0]) == count else [_NO_NAME] * count


def _is_data(row: list[str]) -> bool:
    """pandas numbers the columns that have no names, and leaves the index's own empty."""
    numbered = row[1:] if row[:1] == [""] else row if len(row) > 2 else []
    if numbered and numbered == [*map(str, range(len(numbered)))]:
        return False
    return any(map(_DATA.match, row))


def _plain(column: Column) -> Column:
    def plain(cell: str) -> str:
        match = _EXPONENT.fullmatch(cell)
        if match and len(match[1]) >= int(match[2]) and float(cell).is_integer():  # not rounded
            return str(int(float(cell)))
        return _BITS.get(cell.lower(), cell)

    known = {cell: plain(cell) for cell in set(column)}
    return [known[cell] for cell in column]


def _is_index(name: str, columns: list[Column], width: int) -> bool:
    """Whether the first column only numbers the lines."""
    rows = len(columns[0])
    if columns[0] not in [[*map(str, range(start, start + rows))] for start in (0, 1)]:
        return False
    if name not in ("", _NO_NAME):
        return bool(_INDEX.fullmatch(name))
    if name == _NO_NAME and (rows <= 2 or not re.fullmatch("[01]+", "".join(columns[1]))):
        return False
    has_zeros = any(re.match("0.", cell) for cell in columns[1])  # which no count has
    if len(columns) > 2 or rows > 2**width or has_zeros:
        return True
    raise InputError(
        "the first column may number the lines, or be the outcomes: head it 'shot' or 'outcome'"
    )


def _ends_in_counts(columns: list[Column], width: int) -> bool:
    """Without a header, 01 10 may be an outcome and its count, or a shot of two registers."""
    cells = [set(column) for column in columns]
    if not all(re.fullmatch("[01]+", cell) for cell in cells[-1]):
        return len(columns) != width or width == 2  # or else it is a bit, with a stray symbol
    lengths = [{len(cell) for cell in column} for column in cells]
    if len(lengths[-1]) > 1:
        return True
    sizes = [max(found) for found in lengths]
    if max(sizes) == 1 or sum(sizes) == width or any(re.match("0.", cell) for cell in cells[-1]):
        return False
    return len(set(_joined(columns[:-1]))) == len(columns[0])


def _joined(columns: Sequence[Column]) -> list[str]:
    if len(columns) > 1 and any("" in column for column in columns):
        raise InputError("one of the bits has an empty cell")
    return [*map("".join, zip(*columns, strict=True))]


def _snapshots(bases: Column, outcomes: Column) -> Shots:
    qubits = len(bases[0])
    for letters in bases:
        if not _BASES.fullmatch(letters) or len(letters) != qubits:
            raise InputError(f"the bases {letters[:40]!r} are not {qubits} of X, Y and Z")
    texts = [outcome.strip("='\"") for outcome in outcomes]
    for text in texts:
        if not re.fullmatch("[01]+", text):
            raise unknown_symbol(text.lower())

    def numbers(strings: Column, lowest: str) -> Array:
        codes = np.frombuffer("".join(strings).upper().encode(), np.uint8)
        return codes.reshape(len(strings), qubits) - ord(lowest)

    return Shots(numbers(zero_padded(texts, qubits), "0"), recipes=numbers(bases, "X"))
