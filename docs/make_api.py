"""Write api.md from the docstrings of the public names."""

import inspect
from annotationlib import Format
from functools import cached_property
from pathlib import Path

import mpsqcnn as mq

TOPICS = {
    "operators": "Hamiltonians and symmetries",
    "groundstate": "Ground states",
    "states": "States",
    "order": "Order parameters",
    "phases": "Phases",
    "circuits": "Circuits",
    "simulation": "Circuits on states",
    "training": "Training",
    "experiment": "Devices",
    "plotting": "Pictures",
    "study": "Studies",
    "_support": "Errors",
}


def signature(function):
    """Without private fields, and without annotations, whose text varies between versions."""
    parameters = inspect.signature(function, annotation_format=Format.STRING).parameters.values()
    kept = [
        p.replace(annotation=p.empty) for p in parameters if p.name != "self" and p.name[0] != "_"
    ]
    return str(inspect.Signature(kept))


def text(thing):
    """The docstring up to its example, with a function's lines kept as they are wrapped."""
    return (inspect.getdoc(thing) or "").split("\n\n>>>")[0]


def members(cls):
    """The public methods and properties. One without a docstring is for the package's own use."""
    inherited = vars(mq.Circuit) if cls is mq.QCNN else {}
    for name in sorted(
        {n for base in cls.__mro__ if "mpsqcnn" in base.__module__ for n in vars(base)}
    ):
        member = getattr(cls, name, None)
        is_property = isinstance(member, property | cached_property)
        wanted = not name.startswith("_") and member is not inherited.get(name)
        if wanted and (is_property or inspect.isroutine(member)) and text(member):
            yield name, member


def entry(name, member):
    call = name if isinstance(member, property | cached_property) else name + signature(member)
    return f"- `{call}`: " + text(member).replace("\n", "\n  ").replace("\n  \n", "\n\n")


def reference():
    parts = ["# API reference", "Made from the docstrings by `python docs/make_api.py`."]
    public = {name: getattr(mq, name) for name in mq.__all__ if not name.startswith("_")}
    for package, title in TOPICS.items():
        parts.append(f"## {title}")
        for name, thing in sorted(public.items()):
            if thing.__module__.split(".")[1] == package:
                call = "" if thing is mq.InputError else f"`{name}{signature(thing)}`"
                own = members(thing) if inspect.isclass(thing) else ()
                listed = "\n".join(entry(*each) for each in own)
                parts += filter(None, [f"### {name}", call, text(thing), listed])
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(reference(), encoding="utf-8")
