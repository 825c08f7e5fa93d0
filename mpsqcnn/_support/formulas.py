"""Coefficients written as formulas of the parameters. Nothing is ever passed to `eval`."""

import ast
import cmath
import math
import operator
import threading
import unicodedata
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any

from simpleeval import SimpleEval

from mpsqcnn._support.errors import InputError, choose


def _real_or_complex(name: str) -> Callable[[Any], Any]:
    return lambda x: getattr(cmath if isinstance(x, complex) else math, name)(x)


def _power(base: Any, exponent: Any) -> Any:
    """In floating point, so that no power of whole numbers can take for ever."""
    if isinstance(base, complex) or isinstance(exponent, complex):
        return complex(base) ** exponent
    return math.pow(base, exponent)


_ANALYTIC = "sin", "cos", "tan", "exp", "log", "sqrt", "sinh", "cosh", "tanh"
_FUNCTIONS = {name: _real_or_complex(name) for name in _ANALYTIC} | {
    "abs": abs,
    "min": min,
    "max": max,
}
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_NODES = (ast.BinOp, ast.UnaryOp, ast.Call, ast.Name, ast.Load, ast.Constant, *_OPERATORS)
_CONSTANTS = {"pi": math.pi, "π": math.pi}
_MAX_LENGTH = 500
# Signs as they come from a paper or a word processor
_TYPOGRAPHY = str.maketrans(
    {"^": "**", "²": "**2", "³": "**3"}
    | dict.fromkeys("−–‐‑", "-")
    | dict.fromkeys("×·⋅∗", "*")
    | dict.fromkeys("\u00a0\u2009\u202f", " ")
)


def folded(name: str) -> str:
    """One spelling for names that Python's parser takes as the same, such as ϕ and φ."""
    return unicodedata.normalize("NFKC", name)


def number(given: object) -> object:
    """The value of text such as "pi/2" or "1/2". Anything else is returned as it is."""
    return Formula(given, ())({}) if isinstance(given, str) else given


class Formula:
    """Arithmetic on numbers and parameters, whose names may have any letter case.

    With `allow_complex`, the imaginary unit is i or 1j.
    """

    def __init__(
        self, given: str | float, parameters: Collection[str], allow_complex: bool = False
    ) -> None:
        self.text = str(given).strip()
        self.uses: set[str] = set()
        try:
            self._tree = ast.parse(self.text[:_MAX_LENGTH].translate(_TYPOGRAPHY), mode="eval").body
            nodes = list(ast.walk(self._tree))
        except SyntaxError, ValueError:
            nodes = []
        self._constants = {**_CONSTANTS, **({"i": 1j} if allow_complex else {})}
        kinds = (int, float, complex) if allow_complex else (int, float)
        numbers = all(type(n.value) in kinds for n in nodes if isinstance(n, ast.Constant))
        known = nodes and all(isinstance(node, _NODES) for node in nodes)
        if not (known and numbers) or len(self.text) > _MAX_LENGTH:
            raise InputError(
                f"cannot read the formula {self.text!r}: use real numbers with a decimal point, "
                f"parameters, + - * / ^ (a product needs its *), and {', '.join(_FUNCTIONS)}"
            )
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        for node in nodes:
            if isinstance(node, ast.Name):
                names = _FUNCTIONS if node in called else [*self._constants, *parameters]
                spelled = {folded(name): name for name in names}
                try:
                    kind = "function" if node in called else "parameter"
                    node.id = spelled[choose(kind, node.id, spelled)]
                except InputError as error:
                    raise InputError(f"in the formula {self.text!r}: {error}") from None
                self.uses.add(node.id)

    def __call__(self, values: Mapping[str, float]) -> float:
        return self.value(values).real

    def value(self, values: Mapping[str, float]) -> complex:
        evaluator = _evaluator(threading.get_ident())
        evaluator.names = {**self._constants, **values}
        try:
            return complex(evaluator.eval(self.text, previously_parsed=self._tree))
        except Exception as error:  # simpleeval's own, or whatever the arithmetic raises
            raise InputError(f"the formula {self.text!r} fails: {error}") from None


@cache
def _evaluator(thread: int) -> Any:
    """One for each thread, since it holds the values of the names."""
    return SimpleEval(_OPERATORS, _FUNCTIONS)
