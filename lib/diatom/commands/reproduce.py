"""`diatom reproduce`: the paper's tables and figures on any corpus, and a verdict on each claim."""

import argparse
from typing import Any

from diatom.commands import options
from diatom.errors import DiatomError, suggest
from diatom.experiments import catalog

_PARTS = {"comparison": "06_comparison", "ablations": "07_ablations", "search": "08_search"}
#: The options that would be ignored without one of their parts.
_NEEDS = {
    "models": ["comparison", "search"],
    "tuned": ["comparison", "ablations"],
    "sentences": ["comparison"],
    "small": ["ablations"],
    **{name: ["search"] for name in ("trials", "highest", "seed")},
}
_SET_BY_QUICK = ("topics", "seeds", "other_seeds", "trials")
_SENTENCES = "labelled sentences for Figure 3, or 'none' to leave it out (default: builtin)"
_MODELS = (
    f"some of {', '.join(catalog.MODELS)}; a class of your own, as in my_file.py:MyModel; or a "
    "table of another tool's topics, or a folder with that and its shares"
)


def add_parser(subparsers: Any) -> None:
    summary = "rebuild the DIATOM paper's experiments, and judge its claims"
    changes = {
        "models": {"help": _MODELS},
        "sentences": {"type": options.parse_paths("builtin", "none"), "help": _SENTENCES},
    }
    parser = options.add_report(subparsers, "reproduce", summary, *_PARTS.values(), **changes)
    parser.description += " It takes hours; each fit is cached, so a stopped run resumes."
    usual = "the first two; with --models, the first; with --quick alone, all"
    parts = f"some of {', '.join(_PARTS)} (default: {usual})"
    parser.add_argument("--parts", metavar="NAMES", help=parts)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    ours, own = catalog.divided(args.models.split(",")) if args.models else (None, [])
    size = catalog.main_size(args.topics) if args.topics else None
    values: dict[str, dict[str, Any]] = {
        "comparison": {
            "models": None if ours is None else ours + own,
            "sentences": args.sentences and [path for path in args.sentences if path != "none"],
        },
        "ablations": {"topics": size, "small": args.small or args.quick},
        "search": {"topics": size, "models": [catalog.PAPER] if own and not ours else ours},
    }
    steps = [options.step(_PARTS[part], args, **values[part]) for part in _parts(args)]
    options.report(args, steps, "The DIATOM paper, tested", "comparison")


def _parts(args: argparse.Namespace) -> list[str]:
    usual = "comparison" if args.models else "comparison,ablations" + ",search" * bool(args.quick)
    parts = [part.strip() for part in (args.parts or usual).split(",")]
    for part in sorted(set(parts) - set(_PARTS)):
        raise DiatomError(f"--parts has no part {part!r}. {suggest(part, _PARTS)}")
    for name, needs in _NEEDS.items():
        if getattr(args, name) is not None and not set(needs) & set(parts):
            raise DiatomError(f"--{name} is for the {needs[0]}, not run here. Add it to --parts.")
    for name in _SET_BY_QUICK if args.quick else ():
        if getattr(args, name) is not None:
            raise DiatomError(f"--quick sets --{name.replace('_', '-')} itself. Drop one of them.")
    return [part for part in _PARTS if part in parts]
