"""`diatom tag`: a tag for each sentence of a file of reviews, read a part at a time."""

import argparse
import os
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from diatom import progress, storage
from diatom.commands import options
from diatom.errors import DiatomError

_UNREAD = "in another language and not read"


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "tag",
        help="mark each sentence Positive, Negative, Plot or None",
        usage="%(prog)s MODEL REVIEWS ... --out FILE [options]",
        description="Write a row for each sentence of the reviews, with its tag and its topic.",
    )
    add, existing = parser.add_argument, options.existing()
    add("model", type=existing, metavar="MODEL", help="a saved model, such as reports/run/model")
    paths = {"type": options.parse_paths(), "action": options.FlattenAction, "nargs": "+"}
    add("reviews", metavar="REVIEWS", help="tables, directories or patterns", **paths)
    add("--out", required=True, metavar="FILE", help="ending in .csv, .jsonl or .parquet")
    add("--remove-plot", action="store_true", help="write each review without its plot instead")
    encoder = "with --sentences, use the sentence encoder too, which is slower"
    add("--encoder", nargs="?", const="", metavar="NAME", help=encoder)
    names = ("columns", "encoding", "mask_contacts", "sentences")
    options.add(parser, "01_dataset", "05_items", only=names)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    if args.encoder is not None and not args.sentences:
        raise DiatomError("--encoder learns from labelled sentences. Give --sentences too.")
    given, out = options.step("01_dataset", args).values(), Path(args.out).expanduser().resolve()
    from diatom.report import sheets

    if out.suffix.lower() not in sheets.WRITERS or out.is_dir():
        raise DiatomError(
            f"--out takes a file that ends in {', '.join(sheets.WRITERS)}, not {out}."
        )
    keeper = _check_output(out, args)
    from diatom.analysis import tags
    from diatom.models.opinions.polarity import LanguageWarning

    notes: list[str] = []
    read = partial(tags.read_reviews, args.reviews, given["columns"], given["encoding"])
    read = partial(read, mask_contacts=given["mask_contacts"])
    total = sum(map(len, read([])))  # so a fault in any row is also reported before the slow steps
    model = _model(args)
    counts: Counter[str] = Counter()

    def results() -> Iterator[Any]:
        with progress.bar("Tagging", total, "review") as bar:
            for reviews in read(notes):
                found = model.tag_sentences(reviews["text"].tolist())
                counts.update(found["label"].mask(found["confidence"].isna(), _UNREAD).tolist())
                yield (tags.plot_removed if args.remove_plot else tags.by_sentence)(reviews, found)
                bar.update(len(reviews))
        if not counts:
            raise DiatomError(
                f"{', '.join(args.reviews)} has no text to tag. Check the text column."
            )

    with warnings.catch_warnings(action="ignore", category=LanguageWarning):  # the tally says it
        sheets.write_parts(results(), out, out.suffix.lower(), keeper)
    tally = ", ".join(f"{number:,} {label}" for label, number in counts.most_common())
    print(*notes, *model.tagger_notes_, f"Sentences: {tally}.", f"Wrote {args.out}", sep="\n")


def _check_output(out: Path, args: argparse.Namespace) -> Path:
    """Refuse to replace anything but an earlier result. Return the folder that lists those."""
    inputs = [("part of the model", args.model)]
    inputs += [("the file of reviews", path) for path in args.reviews]
    inputs += [("a file of labelled sentences", path) for path in args.sentences or []]
    for role, path in inputs:
        if out.exists() and out.is_relative_to(Path(path).resolve()):
            raise DiatomError(f"{out} is {role}. Choose another for --out.")
    keeper = out.parent
    with suppress(OSError):  # the cache, if it can be written, spares the user's folder a list
        keeper = cache if os.access(cache := storage.cache_dir("tags"), os.W_OK) else keeper
    if out.exists() and not out.stat().st_size:  # as mktemp leaves one
        with storage.lock(keeper):
            storage.record(keeper, [str(out)])
    if out.exists() and not storage.is_unchanged(keeper, str(out)):
        raise DiatomError(
            f"{out} was not written by diatom tag, or has changed since, so it will not be "
            "overwritten. Move it, or choose another file."
        )
    return keeper


def _model(args: argparse.Namespace) -> Any:
    from diatom import models
    from diatom.models.opinions.tagger import SentenceTagging

    model = models.load(args.model)
    if not isinstance(model, SentenceTagging):
        kind = type(model).__name__
        raise DiatomError(f"{args.model} is a {kind} model, which cannot tag. Give a Diatom model.")
    if args.sentences:
        from diatom.annotation.sentences import read_sentences
        from diatom.models.embedding import DEFAULT_MODEL

        encoder = DEFAULT_MODEL if args.encoder == "" else args.encoder
        model.teach_tagger(read_sentences(args.sentences), encoder)
    if scores := model.tagger_scores_:
        print(
            f"Cross-validated on {scores['sentences']:,} labelled sentences: macro F1 "
            f"{scores['macro_f1']:.3f} ({scores['untaught_macro_f1']:.3f} without their labels), "
            f"opinion or not {scores['opinion_accuracy']:.3f} "
            f"({scores['untaught_opinion_accuracy']:.3f})."
        )
    return model
