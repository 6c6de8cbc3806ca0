"""`diatom annotate`: annotation rounds in Doccano, and the annotators' agreement."""

import argparse
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import diatom
from diatom.commands import options
from diatom.commands.options import at_least, existing
from diatom.errors import DiatomError
from diatom.report import runner

if TYPE_CHECKING:
    from diatom.annotation.workflow import Rounds

_LISTED = 20  # undecided sentences printed; the round's labels.jsonl has them all


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "annotate",
        help="have people label sentences in Doccano, and measure their agreement",
        description="A round goes serve, start, pull, adjudicate, pull, agreement. Every step is "
        "safe to repeat. To use a server of your own, set DOCCANO_URL, DOCCANO_USERNAME and "
        "DOCCANO_PASSWORD.",
    )
    parser.set_defaults(run=lambda _: parser.print_help())
    steps = parser.add_subparsers(title="steps", metavar="STEP")

    def step(run: Any, of_round: bool = True, which: str = "the newest") -> Any:
        summary = run.__doc__[0].lower() + run.__doc__[1:-1]
        sub = steps.add_parser(run.__name__, help=summary, description=run.__doc__)
        sub.set_defaults(run=run)
        if of_round:
            add = sub.add_argument
            add("--round", default="", metavar="NAME", help=f"which round (default: {which})")
            add("--dir", default="annotation", help="the rounds' folder (default: %(default)s)")
            wait = "how long to wait for the server (default: %(default)s)"
            add("--wait", type=at_least(1), default=120, metavar="SECONDS", help=wait)
        return sub

    sub = step(serve, of_round=False)
    sub.add_argument("--port", type=at_least(0), help="default: the one used last, or 8000")
    mode = sub.add_mutually_exclusive_group().add_argument
    mode("--background", action="store_true", help="return, and leave the server running")
    mode("--stop", action="store_true", help="stop a server that was left running")

    sampling = ("annotators", "size", "votes", "seed", "uncertain")
    named = {"required": True, "help": "their account names"}
    options.add(sub := step(start), "10_rounds", only=sampling, annotators=named)
    options.add(sub, "01_dataset")

    step(status)
    step(pull, which="all")
    joining = "people who join the round for third votes"
    step(adjudicate).add_argument("--add", type=_names, default=[], metavar="A,...", help=joining)

    add = step(settle, which="the sentence's").add_argument
    add("sentence", metavar="SENTENCE_ID", help="as `status` lists it, such as round-1-00007")
    add("label", metavar="LABEL", help="Positive, Negative, Plot or None")
    add("--reason", default="", metavar="TEXT", help="kept with the decision")

    add = step(replace).add_argument
    add("leaver", metavar="LEAVER", help="who drops out; their labels are kept")
    add("newcomer", nargs="?", default="", metavar="NEWCOMER", help="default: the others")

    add = (sub := step(agreement, of_round=False)).add_argument
    sources = "rounds, Doccano's exports (zip, JSONL, CSV), MOBO's files, or 'example'"
    add("annotation", nargs="+", type=existing("example"), metavar="EXPORT", help=sources)
    add("--out", default="reports/agreement", metavar="DIR", help="default: %(default)s")
    options.add(sub, "10b_annotation", only=("encoding",))


def serve(args: argparse.Namespace) -> None:
    """Run a Doccano server on this machine, until Ctrl-C."""
    from diatom.annotation.server import Server

    server = Server()
    if args.stop:
        print("Doccano has stopped." if server.stop() else "Doccano was not running.")
        return
    for name in {"SIGINT", "SIGTERM", "SIGHUP"}.intersection(dir(signal)):
        if name != "SIGHUP" or signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # under nohup
            signal.signal(getattr(signal, name), signal.default_int_handler)
    was_running = bool(server.running())
    server.start(args.port)
    print(f"Doccano runs at {server.url}. The admin's password is in {server.secrets_file}.")
    if args.background or was_running:
        print("Stop it with: diatom annotate serve --stop")
        return
    with server, suppress(KeyboardInterrupt):
        print("Press Ctrl-C to stop it.", flush=True)
        while "web" in server.running():
            time.sleep(1)
    print(f"Doccano has stopped. Its data and its logs stay in {server.home}.")


def start(args: argparse.Namespace) -> None:
    """Draw sentences from REVIEWS, or a saved corpus, and give them to the annotators."""
    dataset, given = options.step("01_dataset", args), options.step("10_rounds", args).values()
    rounds = _rounds(args)
    rounds.check(given["annotators"], given["votes"])
    settings = {name: given[name] for name in ("size", "votes", "seed")}
    settings["uncertain"] = diatom.load(args.uncertain) if args.uncertain else None
    held = rounds.start(_corpus(dataset), given["annotators"], name=args.round, **settings)
    print(
        f"{held}. Its files are in {held.folder}.",
        *held.annotations().notes,
        *rounds.notes,
        sep="\n",
    )


def status(args: argparse.Namespace) -> None:
    """Show each annotator's progress."""
    rounds = _rounds(args)
    table = rounds.status(args.round)
    print(table.astype(object).fillna("-").to_string(index=False))
    _summarise(rounds, args.round)


def pull(args: argparse.Namespace) -> None:
    """Bring the labels into the round's files."""
    rounds = _rounds(args)
    _summarise(rounds, rounds.pull(args.round).name)


def adjudicate(args: argparse.Namespace) -> None:
    """Send each disagreement to a third annotator."""
    rounds = _rounds(args)
    _summarise(rounds, rounds.adjudicate(args.round, args.add).name)


def settle(args: argparse.Namespace) -> None:
    """Decide a sentence whose votes have no majority, on record and outside kappa."""
    rounds = _rounds(args)
    _summarise(rounds, rounds.settle(args.sentence, args.label, args.reason, args.round).name)


def replace(args: argparse.Namespace) -> None:
    """Hand over the sentences of an annotator who drops out."""
    rounds = _rounds(args)
    _summarise(rounds, rounds.replace(args.leaver, args.newcomer, args.round).name)


def agreement(args: argparse.Namespace) -> None:
    """Write a report of kappa, alpha and the final labels."""
    steps = [options.step("10b_annotation", args)]
    title, kind = "Annotation report", "report of agreement"
    print(runner.run(steps, args.out, title=title, command=args.command_line, kind=kind))


def _rounds(args: argparse.Namespace) -> Rounds:
    from diatom.annotation.workflow import Rounds

    return Rounds(args.dir, args.wait)


def _corpus(dataset: runner.Step) -> Any:
    given = {name: value for name, value in dataset.values().items() if name in dataset.parameters}
    if "reviews" not in given:
        return diatom.Corpus.builtin(given.pop("builtin", "imdb"), **given)
    if not Path(given["reviews"][0], "corpus.json").exists():
        given.setdefault("mask_contacts", True)
        return diatom.Corpus.read(**given)
    if len(given) > 1 or len(given["reviews"]) > 1:
        raise DiatomError("A saved corpus has been read already. Leave out the reading options.")
    return diatom.Corpus.load(given["reviews"][0])


def _summarise(rounds: Rounds, name: str) -> None:
    held = rounds.load(name)
    annotations = held.annotations()
    table = annotations.labels()
    counts = ", ".join(f"{n:,} {status}" for status, n in table["status"].value_counts().items())
    print(*rounds.notes, *annotations.notes, f"Sentences of {held.name}: {counts}.", sep="\n")
    undecided = table[table["status"] == "undecided"]
    for row in undecided.head(_LISTED).itertuples():
        print(f"Undecided: {row.sentence_id} {row.text!r} ({row.votes})")
    if len(undecided):
        print("Decide one with: diatom annotate settle SENTENCE_ID LABEL")
    if len(undecided) > _LISTED:
        print(f"The other undecided sentences are in {held.folder / 'labels.jsonl'}.")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
