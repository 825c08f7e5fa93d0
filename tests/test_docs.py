import ast
import doctest
import importlib
import inspect
import pkgutil
import re
import runpy
import sys
from annotationlib import Format, get_annotations
from functools import cached_property
from pathlib import Path
from typing import Any, get_overloads, is_typeddict

import pytest

import mpsqcnn as mq

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "figures" / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LAYERS = [
    "_support", "operators", "states", "groundstate", "order", "phases", "boundaries",
    "simulation", "circuits", "experiment", "plotting", "study", "training", "cli",
]  # fmt: skip
API = runpy.run_path(str(ROOT / "docs" / "make_api.py"))
PUBLIC = [name for name in mq.__all__ if not name.startswith("_") and name != "InputError"]
# Where a library's own untyped objects pass in or out: (public name, argument or "return")
LIBRARY_DOORS = {
    ("Site", "origin"),  # TeNPy's description of a site
    ("StoredStudy.state", "row"),  # a pandas row, whose cells have mixed types
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_examples_print_what_their_comments_say(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for text in blocks(page, "toml"):
        if name := re.match(r"# (\S+\.toml)", text):
            Path(name[1]).write_text(text, "utf-8")
    code = "\n".join(blocks(page, "python"))
    Path("example.py").write_text(code, "utf-8")
    runpy.run_path("example.py")
    expected = re.findall(r"^print\(.*\)  # (.*)$", code, re.MULTILINE)
    assert capsys.readouterr().out.splitlines() == expected


def test_the_symmetry_file_in_the_manual_trains(tmp_path):
    (tmp_path / "flip.toml").write_text(*blocks(ROOT / "docs" / "training.md", "toml"))
    assert mq.train(tmp_path / "flip.toml", 2, 1, steps=40, restarts=1).labels[0] == "ordered"


def test_the_examples_in_the_docstrings():
    names = [module.name for module in pkgutil.walk_packages(mq.__path__, "mpsqcnn.")]
    results = [doctest.testmod(importlib.import_module(n)) for n in names if "__main__" not in n]
    assert sum(result.attempted for result in results) > 10
    assert not any(result.failed for result in results)


def test_the_api_reference_is_current():
    assert (ROOT / "docs" / "api.md").read_text("utf-8") == API["reference"]()


def callables(name):
    """A public function, or a public class with the functions behind its documented members."""
    yield name, (thing := getattr(mq, name))
    for part, member in API["members"](thing) if inspect.isclass(thing) else ():
        if isinstance(member, property | cached_property):
            member = member.fget if isinstance(member, property) else member.func
        yield f"{name}.{part}", member


def parameters(thing):
    found = inspect.signature(thing, annotation_format=Format.STRING).parameters
    return [name for name in found if name != "self" and not name.startswith("_")]


@pytest.mark.parametrize("name", PUBLIC)
def test_docstrings_name_every_argument(name):
    assert getattr(mq, name).__doc__
    unnamed = [
        (title, parameter)
        for title, thing in callables(name)
        for parameter in parameters(thing)
        if not re.search(rf"`\**{parameter}\b", API["text"](thing))
    ]
    assert not unnamed


def vague_types(thing):
    """The arguments, and the result, whose type is missing or holds Any, also under an alias."""
    written = get_annotations(thing, format=Format.STRING)
    if inspect.isclass(thing) and inspect.isfunction(thing.__init__):
        written = get_annotations(thing.__init__, format=Format.STRING) | written
    names = vars(sys.modules[thing.__module__])
    for name in parameters(thing) + ["return"] * (not inspect.isclass(thing)):
        words = re.findall(r"\w+", written.get(name, "Any"))
        if any(word == "Any" or names.get(word) is Any for word in words):
            yield name


@pytest.mark.parametrize("name", PUBLIC)
def test_signatures_have_real_types(name):
    vague = {
        (title, part)
        for title, thing in callables(name)
        for variant in (thing, *get_overloads(thing))
        for part in vague_types(variant)
    }
    assert not vague - LIBRARY_DOORS


@pytest.mark.parametrize("name", ["ground_state", "sweep", "Circuit.evaluate"])
def test_typed_options_are_the_keyword_arguments(name):
    function = dict(callables(name.split(".")[0]))[name]
    (options,) = filter(is_typeddict, vars(sys.modules[function.__module__]).values())
    keywords = inspect.getfullargspec(function)
    assert options.__annotations__ == {k: keywords.annotations[k] for k in keywords.kwonlyargs}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [title.lower().replace("`", "").replace(" ", "-") for title in titles]


def test_imports_point_one_way():
    for path in (ROOT / "mpsqcnn").glob("*/**/*.py"):
        allowed = LAYERS[: LAYERS.index(path.relative_to(ROOT).parts[1]) + 1]
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("mpsqcnn."):
                layer = node.module.split(".")[1]
                assert layer in allowed or layer not in LAYERS, (path.name, node.module)
