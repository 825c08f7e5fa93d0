"""Operators as a paper writes them, read into a tree.

    sum     = product {("+" | "-") (product | "h.c.")}
    product = factor {["*"] factor | "/" number}
    factor  = (number | operator | vector "." vector | "(" sum ")") {"†" | "^" power}

An operator is a name and perhaps a site: Sz0, Sz_0, S^z_{i+1}, Szr. Operators with no site go on
successive sites, as in ZXZ.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple, NoReturn

import numpy as np

from mpsqcnn._support.errors import InputError
from mpsqcnn.operators.sites import IDENTITY, Sites, describe

FAR = -1  # stands for the site r, which runs over all distances
MAX_POWER = 16
_MAX_CHARACTERS = 20_000
_MAX_NESTING = 20
_MAX_MODIFIERS = 2  # a dagger and a power

_TYPOGRAPHY = str.maketrans(
    {
        "²": "^2",
        "³": "^3",
        "⁴": "^4",
        "⁺": "+",
        "⁻": "-",
        "⊗": " ",
        "×": "*",
        "½": "0.5",
        "σ": "Sigma",
    }
    | dict.fromkeys("−–", "-")
    | dict.fromkeys("·⋅•", ".")
    | {chr(ord("₀") + digit): str(digit) for digit in range(10)}
)
_HC = re.compile(r"h\. ?c\b\.?|hc\b|c\.c\.", re.IGNORECASE)
_NUMBER = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?")
_DAGGER = re.compile(r"\^?†|\^\\?dag(?:ger)?")
_POWER = re.compile(r"(?:\^|\*\*) ?(\d{1,9})")
_SITE = re.compile(r"_?(\d{1,9}|r)|_i|_[{(] *(?:i|(?:i *\+ *)?(\d{1,9}|r)) *[})]")
# S^z_0 and S_0^z, to be respelled Sz_0
_COMPONENT = re.compile(r"(Sigma|S)(\d+|r|_\w+|_\{[^{}]*\})?\^(?:([xyz+-])|\{([xyz+-])\})")
_VECTOR = "S"


class Operator(NamedTuple):
    name: str
    site: int


class Product(NamedTuple):
    factors: tuple[Node, ...]


class Sum(NamedTuple):
    summands: tuple[Node, ...]


class Adjoint(NamedTuple):
    inner: Node


Node = float | Operator | Product | Sum | Adjoint


@dataclass(frozen=True, eq=False)
class Expression:
    """`tree`, and its adjoint too if the text ends in "+ h.c.".

    `string` has a name for each site, if the text is a plain string such as "Z I Sz^2". `width`
    counts the sites from 0 to the last one that is named, identities included.
    """

    text: str
    tree: Node
    plus_adjoint: bool
    string: tuple[str, ...]
    width: int
    acting: tuple[int, ...]


@lru_cache(maxsize=4096)
def parse(text: str, sites: Sites) -> Expression:
    """Read a term with the operators of these sites. Letter case matters only where it must."""
    if len(text) > _MAX_CHARACTERS:
        raise InputError(f"an operator may be written with {_MAX_CHARACTERS} characters")
    return _Parser(text, sites).expression()


def operators_in(node: Node) -> Iterator[Operator]:
    if isinstance(node, Operator):
        yield node
    elif isinstance(node, Adjoint):
        yield from operators_in(node.inner)
    elif isinstance(node, Product | Sum):
        for part in {id(part): part for part in node[0]}.values():  # a power repeats one part
            yield from operators_in(part)


@lru_cache(maxsize=64)
def _vocabulary(sites: Sites) -> tuple[list[str], re.Pattern[str]]:
    names = list(dict.fromkeys([*(name for site in sites for name in site.operators), *IDENTITY]))
    longest_first = sorted(names, key=len, reverse=True)
    return names, re.compile("|".join(map(re.escape, longest_first)), re.IGNORECASE)


class _Parser:
    def __init__(self, text: str, sites: Sites) -> None:
        self._given, self._sites = text, sites
        self._text = _COMPONENT.sub(r"\1\3\4\2", " ".join(text.translate(_TYPOGRAPHY).split()))
        self._names, self._name = _vocabulary(sites)
        self._at = self._next_site = self._depth = 0
        self._numbered: set[bool] = set()
        self._string: list[str] = []
        self._plain, self._plus_adjoint = True, False

    def expression(self) -> Expression:
        tree = self._sum() if self._text else 1.0
        if self._peek():
            self._fail(f"{self._peek()!r} is out of place", "(S0.S1)^2")
        operators = list(operators_in(tree))
        width = max((operator.site + 1 for operator in operators), default=0)
        acting = tuple(sorted({o.site for o in operators if o.name not in IDENTITY}))
        string = tuple(self._string) if self._plain and True not in self._numbered else ()
        return Expression(self._given, tree, self._plus_adjoint, string, width, acting)

    def _sum(self) -> Node:
        first = last = self._next_site
        summands: list[Node] = []
        while (sign := self._take("+", "-")) or not summands:
            self._plain &= not sign
            if summands and self._match(_HC):
                if sign == "+" and not self._depth and not self._peek():
                    self._plus_adjoint = True  # here the coefficient is conjugated too
                    break
                summand: Node = Adjoint(Sum(tuple(summands)))
            else:
                self._next_site = first
                summand = self._product()
            summands.append(Product((-1.0, summand)) if sign == "-" else summand)
            last = max(last, self._next_site)
        self._next_site = last
        self._plain &= len(summands) == 1
        return summands[0] if len(summands) == 1 else Sum(tuple(summands))

    def _product(self) -> Node:
        factors = [self._factor()]
        while self._peek() not in ("", "+", "-", ")"):
            if self._take("/"):
                divisor = self._factor()
                if not isinstance(divisor, float) or not divisor:
                    self._fail("only a number other than 0 can divide", "(N0 - 1/2)")
                factors.append(1 / divisor)
            elif not self._take("*") and self._peek().isdecimal():
                self._fail("a site's number follows its operator with no space", "Sz0 Sz1")
            else:
                factors.append(self._factor())
        return Product(tuple(factors))

    def _factor(self) -> Node:
        if self._take("("):
            self._plain, self._depth = False, self._depth + 1
            if self._depth > _MAX_NESTING:
                self._fail("its brackets are nested too deeply", "(S0.S1)^2")
            node = self._sum()
            if not self._take(")"):
                self._fail("a bracket is not closed", "(S0.S1)^2")
            self._depth -= 1
            return self._modified(node)
        if self._peek() in ("", "+", "-", ")", "*", "/", "^", "†"):
            self._fail("an operator is missing", "S+0 S-1 + h.c.")
        if number := self._match(_NUMBER):
            self._plain = False
            return self._modified(float(number[0]))
        if _HC.match(self._text, self._at):
            self._fail("h.c. follows a plus sign", "S+0 S-1 + h.c.")
        if name := self._match(self._name):
            return self._operator(self._spelled(name[0]))
        return self._dot_product()

    def _operator(self, name: str) -> Node:
        """A dagger or a power may stand before the site as well as after it."""
        self._string.append(name)
        dagger = self._match(_DAGGER, skip_space=False)
        power = self._match(_POWER, skip_space=False)
        node: Node = Operator(name, self._site())
        if dagger:
            self._plain, node = False, Adjoint(node)
        if power:
            self._string[-1] += f"^{power[1]}"
            node = self._raised(node, power)
        return self._modified(node)

    def _dot_product(self) -> Node:
        start, self._plain = self._at, False
        if self._take(_VECTOR, _VECTOR.lower()):
            first = self._site()
            if self._take("."):
                if not self._take(_VECTOR, _VECTOR.lower()):
                    self._fail("a dot product is one of two spins", "S0.S1")
                second = self._site()
                if _POWER.match(self._text, self._at):
                    self._fail("the power of a dot product needs brackets", "(S0.S1)^2")
                if not {"Sx", "Sy", "Sz"} <= set(self._names):
                    self._fail(f"{describe(self._sites)} sites have no spin", "")
                pairs = ((Operator(f"S{a}", first), Operator(f"S{a}", second)) for a in "xyz")
                return Sum(tuple(map(Product, pairs)))
            if self._at > start + 1 and "Sz" in self._names and self._text[start + 1] != " ":
                self._fail("a spin needs a component, or a dot product", "S0.S1")
        return self._unknown(start)

    def _site(self) -> int:
        begins_name = self._name.match(self._text, self._at)  # as the r of a lower-case rx does
        found = None if begins_name else self._match(_SITE, skip_space=False)
        if not found and self._text.startswith("_", self._at):
            self._fail("a site is a number from 0, or i, i+1, … or r", "Sz_i Sz_{i+1}")
        self._numbered.add(bool(found))
        if len(self._numbered) > 1:
            self._unknown(
                self._at, otherwise="some of its operators have a site and some have none"
            )
        if not found:
            self._next_site += 1
            return self._next_site - 1
        site = found[1] or found[2] or "0"
        return FAR if site == "r" else int(site)

    def _modified(self, node: Node) -> Node:
        for _ in range(_MAX_MODIFIERS):
            if not (found := self._match(_DAGGER) or self._match(_POWER)):
                break
            self._plain = False
            node = self._raised(node, found) if found.re is _POWER else Adjoint(node)
        return node

    def _raised(self, node: Node, power: re.Match[str]) -> Node:
        if not 1 <= int(power[1]) <= MAX_POWER:
            self._fail(f"a power is a whole number from 1 to {MAX_POWER}", "Sz0^2")
        return Product((node,) * int(power[1]))

    def _spelled(self, typed: str) -> str:
        if typed in self._names:
            return typed
        return next(name for name in self._names if re.fullmatch(re.escape(name), typed, re.I))

    def _peek(self) -> str:
        self._at += self._text[self._at : self._at + 1] == " "
        return self._text[self._at : self._at + 1]

    def _take(self, *signs: str) -> str:
        if (sign := self._peek()) not in signs:
            return ""
        self._at += 1
        return sign

    def _match(self, pattern: re.Pattern[str], skip_space: bool = True) -> re.Match[str] | None:
        if skip_space:
            self._peek()
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _unknown(self, at: int, otherwise: str = "") -> NoReturn:
        """Blame the whole word around `at` if it is like a name, and else what begins there."""
        before = re.search(r"[^\W\d_]*$", self._text[:at])
        after = re.match(r"[^\W\d_]*", self._text[at:])
        head, tail = before[0] if before else "", after[0] if after else ""
        if otherwise and not tail:
            self._fail(otherwise, "Sz0 Sz1")
        known = {name.lower(): name for name in self._names}
        typed = tail or self._text[at : at + 1]
        if (
            (letter := typed[:1].upper()) in ("X", "Y", "Z")
            and letter not in self._names
            and "Sx" in self._names
        ):
            raise InputError(
                f"{letter} in {self._given!r} is a Pauli matrix, but the sites are "
                f"{describe(self._sites)}: use S{letter.lower()} or R{letter.lower()}"
            )
        close = get_close_matches((head + tail).lower(), known, n=1, cutoff=0.5)
        word = typed if (head + tail).isupper() else head + typed
        hint = f"did you mean {known[close[0]]!r}? " if close else ""
        raise InputError(
            f"unknown operator {word!r} in {self._given!r}: {hint}{describe(self._sites)} sites "
            f"have {', '.join(self._names)}"
        )

    def _fail(self, cause: str, example: str) -> NoReturn:
        """The example is respelled with these sites' own operators."""
        if "Sz" not in self._names:
            usable = (
                n for s in self._sites for n, m in s.operators.items() if np.allclose(m, m.conj().T)
            )
            name = next(usable, self._names[0])
            example = re.sub(r"S[z+-]?|N", name, example.replace(".S", " S"))
        hint = f"; write it like {example!r}" if example else ""
        raise InputError(f"cannot read {self._given!r}: {cause}{hint}")
