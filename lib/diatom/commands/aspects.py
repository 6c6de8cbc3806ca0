"""`diatom aspects` and `diatom reproduce-valta`: VALTA's report, and its paper's experiments."""

import argparse
from typing import Any

from diatom.commands import options
from diatom.errors import DiatomError

_PAPERS_WORDS = 20_000  # the VALTA paper's smallest vocabulary


def add_parser(subparsers: Any) -> None:
    summary = "find what reviews talk about, compare items by aspect and predict ratings (VALTA)"
    ids = {"nargs": "+", "metavar": "ID"}  # an id may hold a comma
    parser = options.add_report(subparsers, "aspects", summary, "11_aspects", compare=ids)
    parser.set_defaults(run=run)

    summary = "rebuild the VALTA paper's experiments, and judge its claims"
    words = {"default": _PAPERS_WORDS, "help": "the most words to keep (default: %(default)s)"}
    parser = options.add_report(
        subparsers, "reproduce-valta", summary, "12_aspect_comparison", vocabulary_size=words
    )
    parser.description += " It takes hours; each fit is cached, so a stopped run resumes."
    parser.set_defaults(run=reproduce)


def run(args: argparse.Namespace) -> None:
    steps = [options.step("11_aspects", args)]
    options.report(args, steps, "What the reviews talk about", "report of aspects")


def reproduce(args: argparse.Namespace) -> None:
    if args.quick and (args.seeds or args.paper_epochs):
        raise DiatomError("--quick sets --seeds and --paper-epochs itself. Drop it, or them.")
    steps = [options.step("12_aspect_comparison", args)]
    options.report(args, steps, "The VALTA paper, tested", "comparison of aspect models")
