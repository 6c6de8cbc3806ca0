"""The commands' options, made from the notebooks' parameter cells.

    plot_topics: int = 0  # how many are for plot (at least 1); 0 for half

gives `--plot-topics N`, with the comment as its help. `Parameter` says how a comment is read.
"""

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_origin

from diatom.errors import DiatomError, suggest
from diatom.report import parameters, runner
from diatom.storage import patterns

#: The flags that are not spelt as their parameter is.
_FLAGS = {
    "reviews": "reviews",
    "settings": "--set",
    "names": "--name",
    "names_file": "--names",
    "earlier_model": "--model",
    "items_file": "--items",
    "size": "--sentences",
}
_PAPER_SPLIT_HELP = "what stays in one part (default: paper, which is a split column or review)"


def add_report(subparsers: Any, name: str, summary: str, *notebooks: str, **changes: Any) -> Any:
    """Add a command that reads a corpus and runs `notebooks`. Return its parser."""
    description = f"{summary[0].upper()}{summary[1:]}."
    usage = "%(prog)s [REVIEWS ...] [--out DIR] [options]"
    parser = subparsers.add_parser(name, help=summary, usage=usage, description=description)
    folder = "the report's folder (default: %(default)s)"
    parser.add_argument("--out", default=f"reports/{name}", metavar="DIR", help=folder)
    parser.add_argument("--title", metavar="TEXT", help="the heading of the report's first page")
    repeatable = {"action": "extend", "type": lambda names: names.split(",")}
    if name != "run":  # the reproductions follow the papers, and VALTA rates items that it knows
        changes["split_by"] = {"default": "paper", "help": _PAPER_SPLIT_HELP}
    add(parser, "01_dataset", *notebooks, by=repeatable, **changes)
    return parser


def add(parser: Any, *notebooks: str, only: tuple[str, ...] = (), **changes: Any) -> None:
    """Add an option for each parameter of `notebooks`. A name that they share is one option.

    changes: for a parameter, arguments of `add_argument` in place of those that its cell gives.
    """
    added = set()
    for notebook in notebooks:
        group = parser.add_argument_group(notebook.partition("_")[2].replace("_", " "))
        for name, parameter in runner.Step(notebook).declared().items():
            if name not in added and name in (only or [name]):
                added.add(name)
                flag = _FLAGS.get(name, "--" + name.replace("_", "-"))
                place = (
                    {"dest": name} if flag[0] == "-" else {"nargs": "*", "metavar": flag.upper()}
                )
                group.add_argument(flag, **_argument(parameter) | place | changes.get(name, {}))


def step(notebook: str, args: argparse.Namespace, **values: Any) -> runner.Step:
    """The notebook with the options that were given for it, or `values`. None is the default."""
    given = {}
    for name, parameter in runner.Step(notebook).declared().items():
        if (value := values.get(name, vars(args).get(name))) not in (None, []):
            given[name] = ",".join(value) if get_origin(parameter.kind) is dict else value
    if "reviews" in given and "builtin" in given:
        raise DiatomError("Give either REVIEWS or --builtin, not both.")
    if "plots" in given and "reviews" not in given:
        raise DiatomError("--plots needs the reviews that go with them. Give REVIEWS too.")
    if "scheduler" in given and "workers" in given:
        raise DiatomError("Give either --scheduler or --workers, not both.")
    return runner.Step(notebook, given)


def report(args: argparse.Namespace, steps: list[runner.Step], title: str, kind: str) -> None:
    """Read the corpus, run `steps`, and print the path of the index. --title overrides `title`."""
    title = (args.title or "").strip() or title
    steps = [step("01_dataset", args), *steps]
    print(
        runner.run(steps, args.out, title=title, command=args.command_line, kind=kind, resume=True)
    )


def existing(*words: str) -> Callable[[str], str]:
    """An argparse type: the path of a file or folder that is there, or one of `words`."""

    def parse(path: str) -> str:
        found = Path(path).expanduser()
        if path in words or (path and found.exists()):
            return str(found)
        beside = [p.name for p in found.parent.iterdir()] if found.parent.is_dir() else []
        hint = suggest(found.name, beside)
        raise argparse.ArgumentTypeError(
            f"{path!r} does not exist. {hint if hint.endswith('?') else 'Check the path.'}"
        )

    return parse


def parse_paths(*words: str) -> Callable[[str], list[str]]:
    """An argparse type: `existing`, or the matches of a glob pattern that no shell expanded."""

    def parse(path: str) -> list[str]:
        if not patterns.is_glob_pattern(path):
            return [existing(*words)(path)]
        try:
            return list(map(str, patterns.expand_glob_pattern(path)))
        except DiatomError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse


class FlattenAction(argparse.Action):
    """Stores the lists that `parse_paths` returns as one list."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        setattr(namespace, self.dest, [path for paths in values or () for path in paths])


def at_least(least: int) -> Callable[[str], int]:
    """An argparse type: a whole number from `least`."""

    def parse(text: str) -> int:
        if not text.strip().isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"give a whole number from {least}, not {text!r}")
        return int(text)

    return parse


def _argument(parameter: parameters.Parameter) -> dict[str, Any]:
    """What `add_argument` takes for a parameter. Its type is checked again with the notebook."""
    kind, default = get_origin(parameter.kind) or parameter.kind, parameter.default
    usual = parameter.default_means or (",".join(map(str, default)) if kind is list else default)
    text = re.sub(r'{"(\w+)": "?(.*?)"?}', r"\1=\2", parameter.help)  # a pair as a shell has it
    text += f" (default: {'on' if usual is True else usual})" if usual or kind is int else ""
    found: dict[str, Any] = {"help": text.replace("%", "%%"), "default": None}
    if kind is bool:
        return found | {"action": argparse.BooleanOptionalAction if default else "store_true"}
    if kind is dict:
        return found | {"action": "append", "metavar": "NAME=VALUE"}
    if parameter.choices:
        return found | {"choices": parameter.choices}
    if parameter.is_path:
        if kind is list:
            found |= {"type": parse_paths(*parameter.words), "action": FlattenAction, "nargs": "+"}
        return {"type": existing(*parameter.words), "metavar": "PATH"} | found
    if parameter.least is not None:
        one = at_least(parameter.least)
        found["type"] = (lambda text: list(map(one, text.split(",")))) if kind is list else one
    return found | {"metavar": {list: "A,B,...", int: "N", float: "X"}.get(kind, "TEXT")}
