"""A device's files, one for each value of a parameter, as a table and a picture."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from mpsqcnn._support.errors import InputError
from mpsqcnn._support.files import saving, starts_with
from mpsqcnn.experiment.classification import Classification
from mpsqcnn.plotting.measured_line import draw_measured_line
from mpsqcnn.plotting.style import save_picture
from mpsqcnn.study.folder import _csv

_COLUMNS = ("file", "qcnn_phase", "leader", "confidence", "shots", "shots_needed")
_NUMBER = re.compile(r"((?:[0-9]*\.)?[0-9]+(?:[eE][-+]?[0-9]+)?)")
_NAME = re.compile(r"([^\W\d_]+(?:[0-9]+|_[^\W\d_]+)?|)([=_ ]?)(-?)$")
_ADVICE = "name the files like lam=0.3.json, or give --values"


def values_in_names(files: Sequence[Path]) -> tuple[str, list[float]]:
    """The one number in which the files' paths differ, and the word before it."""
    paths = [str(path).replace("−", "-") for path in files]
    pieces = [_NUMBER.split(re.sub(r"\.[A-Za-z]+$", "", path)) for path in paths]
    # A number's piece has an odd index. The text before it may differ by the minus sign.
    marked = [[piece.removesuffix("-") for piece in split] for split in pieces]
    if len({tuple(split[::2]) for split in marked}) > 1:
        raise InputError(f"the files' names differ in more than a number: {_ADVICE}")
    varying = [
        k
        for k in range(1, len(pieces[0]), 2)
        if len({(split[k - 1], split[k]) for split in pieces}) > 1
    ]
    if len(varying) != 1:
        raise InputError(f"the files' names differ in {len(varying)} numbers, not in 1: {_ADVICE}")
    (k,), values, name = varying, [], ""
    for path, split in zip(files, pieces, strict=True):
        before = "".join(split[:k])
        name, separator, minus = next(_NAME.finditer(before)).groups()
        if minus and not separator and before.strip("-")[-1:].isalnum():
            raise InputError(f"the - in {path} may be a dash or a minus sign: {_ADVICE}")
        if re.search("[0-9][,p_]$", before) and not name.strip("p"):
            raise InputError(f"the number in {path} has no decimal point: {_ADVICE}")
        values.append(float(minus + split[k]))
    return name or "parameter", values


def write_measured_line(
    results: Sequence[Classification],
    files: Sequence[Path],
    parameter: str,
    values: Sequence[float],
    stem: Path,
    title: str,
    pdf: bool,
) -> None:
    """Write STEM.csv and STEM.png, in the order of the parameter."""
    labels = results[0].labels
    scores = [f"{kind}_{label}" for kind in ("p", "error") for label in labels]
    if not parameter.strip() or parameter in (*_COLUMNS, *scores):
        raise InputError(f"a parameter cannot be named {parameter!r}: give --parameter")
    order = sorted(range(len(values)), key=values.__getitem__)
    rows = [
        [str(path), r.label, r.leader, r.confidence, r.shots, str(r.shots_needed or ""), value,
         *r.scores, *r.errors]
        for path, r, value in zip(files, results, values, strict=True)
    ]  # fmt: skip
    table = pd.DataFrame(rows, columns=[*_COLUMNS, parameter, *scores]).iloc[order]
    figure = draw_measured_line([results[k] for k in order], parameter, sorted(values), title)
    with saving(f"{stem}.csv", starts_with(",".join(_COLUMNS).encode())) as draft:
        save_picture(figure, stem, pdf)  # inside, so that a refusal of either leaves both alone
        draft.write_bytes(_csv(table))
