"""The steps of a round. Each is safe to repeat and to interrupt.

The round's files say what should be on the server, and are saved before the server is changed.
Each step then sends only what is missing.
"""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from diatom import storage
from diatom.annotation import sampling
from diatom.annotation.doccano import DEFAULT_PATIENCE, Doccano
from diatom.annotation.rounds import MANIFEST, Round, checked_names, rounds_in
from diatom.annotation.sync import Sync
from diatom.corpus import Corpus
from diatom.errors import DiatomError, suggest

FIRST_ROUND = "round-1"
_NOTE_WIDTH = 80  # characters; a line of a terminal


@dataclass
class Rounds:
    """The rounds in a folder, and the server that they are labelled on.

    A step takes a round's name, by default the newest's, and returns the round. `notes` then
    holds what it has to tell, in sentences.
    """

    folder: storage.PathLike = "annotation"
    patience: float = DEFAULT_PATIENCE
    notes: list[str] = field(default_factory=list, init=False, repr=False)

    def check(self, annotators: Sequence[str], votes: int = 2) -> None:
        """Refuse what `start` would refuse, before a large corpus is read."""
        sampling.assign(0, checked_names(annotators), votes)
        Doccano.connect(self.patience).check_accounts(annotators)

    def start(
        self,
        corpus: Corpus,
        annotators: Sequence[str],
        *,
        name: str = "",
        size: int = 300,
        votes: int = 2,
        seed: int = 0,
        uncertain: Any = None,
    ) -> Round:
        """Draw `size` sentences, give each to `votes` annotators, and set up the server.

        name: a new name starts a new round; an existing round is completed on the server.
        uncertain: a fitted model, to draw the sentences that it is least sure of.
        """
        if isinstance(annotators, str) or size < 1:
            raise DiatomError("Give the annotators as a list of names, and a size of at least 1.")
        groups = sampling.assign(size, checked_names(annotators), votes)
        settings = {
            "reviews": str(pd.util.hash_pandas_object(corpus.reviews["text"], index=False).sum()),
            "annotators": sorted(annotators),
            "size": size,
            "votes": votes,
            "seed": seed,
            "fair_sample": uncertain is None,
        }
        with self._session() as server:
            earlier = rounds_in(self._root)
            name = name or (earlier[-1].name if earlier else FIRST_ROUND)
            path = self._root / checked_names([name])[0]
            if (path / MANIFEST).exists():
                held = self.load(name)
                if differ := [key for key in settings if settings[key] != held.settings[key]]:
                    raise DiatomError(
                        f"{name} was started with other settings ({', '.join(differ)}). Repeat "
                        f"them to complete it, or name a new round: round-{len(earlier) + 1}."
                    )
            else:
                server.check_accounts(annotators)
                past = [sentence for other in earlier for sentence in other.sentences]
                used, visited = ([s.get(key, "") for s in past] for key in ("text", "review_id"))
                drawn = sampling.draw(corpus, size, seed, used, uncertain, visited)
                held = Round.create(path, corpus, drawn, groups, annotators, settings)
                held.settings["source"] = corpus.origin["source"]
                held.number = max((other.number for other in earlier), default=0) + 1
                held.save()
            Sync(server, held, self.notes).send()
        return held

    def status(self, name: str = "") -> pd.DataFrame:
        """A row for each annotator: assigned, labelled, confirmed, pulled and note.

        Labelled and confirmed are counted on the server, and are missing if it is out of reach.
        The note lists skipped sentences: unlabelled, and before a labelled one in their list.
        """
        held, self.notes = self.load(name), []
        live: dict[str, tuple[Any, Any, str]] = dict.fromkeys(
            held.replaced, (None, None, "replaced")
        )
        try:
            server = Doccano.connect(self.patience)
            projects = Sync(server, held, self.notes).projects
            for annotator in held.annotators:
                if annotator not in projects:
                    live[annotator] = None, None, "no project on the server"
                elif annotator not in server.members(projects[annotator]):
                    live[annotator] = None, None, "removed from their project"
                else:
                    places = ", ".join(map(str, server.skipped(projects[annotator])))
                    note = textwrap.shorten(places and f"skipped number {places}", _NOTE_WIDTH)
                    live[annotator] = *server.progress(projects[annotator], annotator), note
        except DiatomError as error:
            self.notes.append(f"Only what was pulled is shown. {error}")
        rows = []
        for annotator in held.annotators + held.replaced:
            votes = held.votes_of(annotator)
            labelled, confirmed, note = live.get(annotator, (None, None, ""))
            pulled = sum(bool(vote.labels) for vote in votes)
            rows.append((annotator, len(votes), labelled, confirmed, pulled, note))
        table = pd.DataFrame(
            rows, columns=["annotator", "assigned", "labelled", "confirmed", "pulled", "note"]
        )
        return table.astype({"labelled": "Int64", "confirmed": "Int64"})

    def pull(self, name: str = "") -> Round:
        """Bring in every label, confirmed or not: with no name, those of every round."""
        with self._session() as server:
            held = self.load(name)
            for older in [] if name else rounds_in(self._root)[:-1]:
                if (sync := Sync(server, older, self.notes)).projects:
                    sync.pull()
            Sync(server, held, self.notes).pull()
        return held

    def settle(self, sentence_id: str, label: str, reason: str = "", name: str = "") -> Round:
        """Give the researcher's label to a sentence with no majority. It needs no server."""
        self.notes = []
        with storage.lock(self._root):
            homes = (r.name for r in rounds_in(self._root) if sentence_id in r.annotations().texts)
            held = self.load(name or next(homes, ""))
            held.settle(sentence_id, label, reason)
            held.save()
        return held

    def adjudicate(self, name: str = "", newcomers: Sequence[str] = ()) -> Round:
        """Pull, then send each disagreement to an annotator who has not seen it.

        newcomers: people who join the round for third votes, as a round of two needs.
        """
        with self._session() as server:
            held = self.load(name)
            server.check_accounts(newcomers)
            sync = Sync(server, held, self.notes)
            removed, before = sync.pull(), len(held.votes)
            held.enlist(newcomers)
            stuck = held.ask_for_third_votes([n for n in held.annotators if n not in removed])
            for idle in (n for n in newcomers if not held.votes_of(n)):
                held.annotators = [n for n in held.annotators if n != idle]
                self.notes.append(f"{idle} was not added, since there is nothing to send them.")
            held.save()
            self.notes.append(f"Disagreements sent for a third vote: {len(held.votes) - before:,}.")
            if stuck:
                self.notes.append(
                    f"Disagreements that every annotator has seen: {len(stuck):,}. Adjudicate "
                    "again, with a newcomer, or settle them."
                )
            sync.send()
        return held

    def replace(self, leaver: str, newcomer: str = "", name: str = "") -> Round:
        """Pull, then give what `leaver` has not labelled to `newcomer`, or else to the others."""
        with self._session() as server:
            held = self.load(name)
            if leaver not in held.annotators + held.replaced:
                hint = suggest(leaver, held.annotators)
                raise DiatomError(f"{held.name} has no annotator {leaver!r}. {hint}")
            named = [newcomer] if newcomer else []
            server.check_accounts(named)
            sync = Sync(server, held, self.notes)
            removed = sync.pull(quiet_about=leaver)
            held.enlist(named)
            got = held.hand_over(leaver, [n for n in named or held.annotators if n not in removed])
            held.annotators = [n for n in held.annotators if n not in named or held.votes_of(n)]
            held.save()
            shares = ", ".join(f"{count:,} to {taker}" for taker, count in sorted(got.items()))
            self.notes.append(f"Sentences of {leaver} handed over: {shares or 'none'}.")
            if project := sync.projects.get(leaver):
                members = server.members(project)
                server.remove(project, "members", [members[leaver]] if leaver in members else [])
            sync.send()
        return held

    def load(self, name: str = "") -> Round:
        if not (name and (self._root / name / MANIFEST).exists()):
            rounds = rounds_in(self._root)
            if not rounds:
                raise DiatomError(
                    f"{self._root} holds no round. Start one with `diatom annotate start`."
                )
            if name:
                hint = suggest(name, [held.name for held in rounds])
                raise DiatomError(f"{self._root} holds no round {name!r}. {hint}")
            return rounds[-1]
        held = Round.load(self._root / name)
        if held.model_labelled:
            raise DiatomError(f"{name} is the example, which is on no server. Name another round.")
        return held

    @property
    def _root(self) -> Path:
        return Path(self.folder).expanduser().resolve()

    @contextmanager
    def _session(self) -> Iterator[Doccano]:
        self.notes = []
        with storage.lock(self._root):
            yield Doccano.connect(self.patience)
