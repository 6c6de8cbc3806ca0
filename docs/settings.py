"""Writes settings.md from the models' classes and their docstrings: python docs/settings.py"""

import inspect
import re
from collections.abc import Iterable
from pathlib import Path

import diatom
from diatom.models import kinds

PAGE = Path(__file__).with_suffix(".md")
MODELS = {
    "Diatom": "Our default [DIATOM](models.md).",
    "PaperDiatom": "DIATOM as published, which `Diatom.paper(...)` makes.",
    "OpinionMiner": "The [opinion miner](opinions.md).",
    "Valta": "Our default [VALTA](valta.md).",
    "PaperValta": "VALTA as published, which `Valta.paper(...)` makes.",
}
INTRODUCTION = """# Settings

A *setting* is a keyword argument of a model, as in `diatom.Diatom(n_plot_topics=10)`. With
`diatom run`, write `--set n_plot_topics=10`. A setting whose name ends in `_weight` switches
its part off at 0. The [glossary](glossary.md) defines the terms.
`python docs/settings.py` writes this page from the classes.
"""
BASELINES = """## Baselines

A *baseline* is another published model, or a control, that ours are compared with. Its class is
under `diatom.models.baselines`, and its *kind* is the name that it is saved under.

| Kind | Class | Settings and their defaults |
|---|---|---|
"""
# A docstring describes settings as "name, other_name (symbol): text", with further lines indented.
_NAME = r"\w+(?: \(\w+\))?"
_ENTRY = re.compile(rf"(?m)^({_NAME}(?:, {_NAME})*): (.*(?:\n    .*)*)")


def descriptions(model_class: type) -> dict[str, str]:
    """What the class says of each of its settings, or else the nearest of its bases."""
    found, settings = {}, model_class().get_params()
    for base in reversed(model_class.__mro__):
        for names, text in _ENTRY.findall(inspect.cleandoc(vars(base).get("__doc__") or "")):
            text = " ".join(text.split()).replace("|", r"\|")
            found |= {name.split()[0]: text[0].upper() + text[1:] for name in names.split(", ")}
    return {name: found.get(name, "") for name in settings}


def page() -> str:
    parts = [INTRODUCTION]
    for name, about in MODELS.items():
        model_class = getattr(diatom, name)
        defaults, sharing = model_class().get_params(), {}
        for setting, text in descriptions(model_class).items():
            sharing.setdefault(text, []).append(setting)
        rows = [
            f"| {_code(settings)} | {_code(repr(defaults[s]) for s in settings)} | {text} |\n"
            for text, settings in sharing.items()
        ]
        header = "| Setting | Default | Meaning |\n|---|---|---|\n"
        parts.append(f"## {name}\n\n{about}\n\n{header}{''.join(rows)}")
    rows = []
    for kind, entry in kinds.KINDS.items():
        if entry.home.startswith("baselines.") and kind != "outside":  # which holds a user's own
            defaults = kinds.class_of(kind)().get_params()
            listed = _code(f"{name}={value!r}" for name, value in defaults.items())
            home = entry.home.removeprefix("baselines.").replace(":", ".")
            rows.append(f"| `{kind}` | `{home}` | {listed} |\n")
    return "\n".join([*parts, BASELINES + "".join(rows)])


def _code(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
