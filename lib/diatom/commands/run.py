"""`diatom run`: from reviews to findings and topics, in an HTML report."""

import argparse
import datetime
from pathlib import Path
from typing import Any

from diatom.commands import options
from diatom.commands.options import step
from diatom.errors import DiatomError
from diatom.report.runner import Step

# The options that shape a fit, which a report with an earlier model has none of.
_FITTING = {
    "topics": "--topics",
    "plot_topics": "--plot-topics",
    "seeds": "--seeds",
    "paper": "--paper",
    "settings": "--set",
    "aspects": "--aspects",
    "reader": "--reader",
}


def add_parser(subparsers: Any) -> None:
    parser = options.add_report(
        subparsers,
        "run",
        "find what reviews complain about and praise, and their topics, and write a report",
        *("03_training", "03b_opinions", "04_topics", "04b_findings", "05_items"),
        *("09_topic_labels", "10b_annotation"),
        builtin={"help": "the corpus to use without reviews (default: snippets)"},
        aspects={"metavar": "N|FILE", "type": _number_or_file},
        earlier_model={"metavar": "DIR"},
        compare_date={"metavar": "DATE", "type": _parse_date},
        sentences={"help": "labelled sentences, to label topics and teach the tagger; or builtin"},
        annotation={"help": "add annotators' agreement: a round, Doccano's exports, or example"},
    )
    parser.add_argument(
        "--ablations", action="store_true", help="add a small demo of the ablations"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    _check(args)
    if not args.reviews:
        args.builtin = args.builtin or "snippets"  # its reviews name their items
    if args.earlier_model and not args.names_file:  # its topics keep their names
        table = Path(args.earlier_model, "topics.csv")
        args.names_file = str(table) if table.is_file() else None
    # The built-in sentences are not from whole reviews, and have none tagged None.
    own = [path for path in args.sentences or [] if path != "builtin"]
    steps = [step(name, args) for name in ("03_training", "03b_opinions", "04_topics")]
    steps += [step("04b_findings", args), step("05_items", args, sentences=own or None)]
    if (labelling := step("09_topic_labels", args)).parameters:
        if not args.sentences:
            raise DiatomError(f"--{min(labelling.parameters)} needs --sentences. Give those too.")
        steps.append(labelling)
    if args.annotation:
        steps.append(step("10b_annotation", args, encoding=None))  # --encoding is the reviews'
    if args.ablations:
        steps.append(Step("07_ablations", {"small": True}))
    options.report(args, steps, "What the reviews say", "report")


def _check(args: argparse.Namespace) -> None:
    """Refuse options that contradict each other."""
    if args.topics and (args.plot_topics or 0) >= args.topics:
        raise DiatomError(
            f"--plot-topics {args.plot_topics} leaves none of the {args.topics} topics for "
            "opinions. Lower it, or raise --topics."
        )
    if args.read_all and args.max_reviews:
        raise DiatomError("Give either --read-all or --max-reviews, not both.")
    for name, flag in _FITTING.items():
        if args.earlier_model and vars(args)[name]:
            raise DiatomError(f"--model fits nothing anew, so it cannot take {flag}. Drop one.")


def _parse_date(text: str) -> str:
    try:
        return datetime.date.fromisoformat(text).isoformat()
    except ValueError:
        raise argparse.ArgumentTypeError(f"write the date as YYYY-MM-DD, not {text!r}") from None


def _number_or_file(text: str) -> str:
    is_number = text.strip().lstrip("-").isdecimal()
    return str(options.at_least(1)(text)) if is_number else options.existing()(text)
