"""TOML files and plain dicts, checked against pydantic models, with errors of one line."""

import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from mpsqcnn._support.errors import InputError, choose
from mpsqcnn._support.files import PathLike, as_path
from mpsqcnn._support.formulas import number

_MAX_BYTES = 2**22


def _as_list(value: Any) -> Any:
    return list(value) if isinstance(value, list | tuple) else [value]


Listed = BeforeValidator(_as_list)  # one item may stand without brackets


def _as_number(value: Any) -> Any:
    if isinstance(value, bool | np.bool_):
        raise InputError(f"a number is needed, not {str(value).lower()}")
    with suppress(InputError):  # text that is no formula gets pydantic's own message
        return number(value)
    return value


def _numeric(annotation: Any) -> bool:
    return annotation in (int, float) or any(map(_numeric, get_args(annotation)))


class Table(BaseModel):
    """Keys may have any letter case. An unknown one is an error that suggests the right one."""

    model_config = ConfigDict(frozen=True, arbitrary_types_allowed=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        table = {choose("key", key, cls.model_fields): value for key, value in given.items()}
        if len(table) < len(given):
            raise InputError(f"a key is given twice among {', '.join(given)}")
        return table

    @field_validator("*", mode="before")
    @classmethod
    def _typed_numbers(cls, given: Any, field: ValidationInfo) -> Any:
        """A number may be a formula such as "pi/2", but not true or false."""
        if not _numeric(cls.model_fields[field.field_name or ""].annotation):
            return given
        return [*map(_as_number, given)] if isinstance(given, list | tuple) else _as_number(given)

    @classmethod
    def checked(cls, given: Any, where: str = "") -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as invalid:
            first = invalid.errors()[0]
            place = ".".join(str(part) for part in (where, *first["loc"]) if part != "")
            cause = first.get("ctx", {}).get("error") or first["msg"].lower()
            if first["type"] not in ("value_error", "missing"):
                cause = f"{cause}, got {first['input']!r}"
            raise InputError(f"{place}: {cause}" if place else str(cause)) from None


def read_toml(path: PathLike) -> dict[str, Any]:
    if as_path(path).stat().st_size > _MAX_BYTES:
        raise InputError(f"{path} is larger than {_MAX_BYTES // 2**20} MB")
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it in that encoding") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
