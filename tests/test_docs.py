import ast
import doctest
import importlib
import pkgutil
import re
import runpy
from pathlib import Path

import pytest

import mpsqcnn as mq

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "figures" / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LAYERS = [
    "_support", "operators", "states", "groundstate", "order", "phases", "boundaries",
    "simulation", "circuits", "experiment", "plotting", "study", "training", "cli",
]  # fmt: skip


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
    reference = runpy.run_path(str(ROOT / "docs" / "make_api.py"))["reference"]()
    assert (ROOT / "docs" / "api.md").read_text("utf-8") == reference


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
