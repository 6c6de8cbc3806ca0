"""A round: its sentences, who labels which, and the plain files that hold it."""

import json
import re
import textwrap
import uuid
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, Self

import pandas as pd

from diatom import storage
from diatom.annotation.votes import LABELS, OPEN, Annotations, Source, Vote, decide
from diatom.corpus import Corpus
from diatom.errors import DiatomError, suggest

FORMAT_VERSION = 3
MANIFEST = "round.json"
NO_FAIR_SAMPLE = (
    "drew the sentences that a model was least sure of. It is no fair sample: its agreement and "
    "its shares of labels say little about the reviews as a whole."
)
_UNFINISHED = ".unfinished"  # marks files that a first save left without a manifest
_NAME = re.compile(r"[^\W_][\w.@-]{0,39}")
_FIELDS = ["id", "number", "annotators", "replaced", "settings", "model_labelled"]
_FIELDS += ["projects", "unlocated", "decisions"]
_GLIMPSE = 80  # characters of a plot that fit in the narrow column beside a sentence


@dataclass(eq=False, repr=False)
class Round:
    """The folder's name is the round's. Nothing here touches a server.

    sentences: sentence_id and text, with review_id, item_id and rating where the corpus has them.
    items: item_id, title and plot.
    votes: one for each sentence that an annotator was given, answered or not.
    annotators: those at work now. replaced: those who dropped out.
    settings: how the sentences were drawn. `fair_sample` is false if a model chose them.
    id: tells this round's projects from those of any other round of the same name.
    number: its place among the rounds of its folder.
    projects: for each annotator, their project's id, when it was created, and its labels by id.
    unlocated: true for a round of format 1, which kept no ids, until its projects are found.
    decisions: as in `Annotations`.
    """

    folder: Path
    sentences: list[dict[str, Any]]
    items: list[dict[str, Any]]
    votes: list[Vote]
    annotators: list[str]
    settings: dict[str, Any]
    guidelines: str
    replaced: list[str] = field(default_factory=list)
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:12])
    number: int = 1
    model_labelled: bool = False
    projects: dict[str, dict[str, Any]] = field(default_factory=dict)
    unlocated: bool = False
    decisions: list[dict[str, str]] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.folder.name

    @classmethod
    def create(
        cls,
        folder: Path,
        corpus: Corpus,
        drawn: pd.DataFrame,
        groups: Sequence[Sequence[str]],
        annotators: Sequence[str],
        settings: dict[str, Any],
    ) -> Self:
        """A round of the `drawn` sentences (row, sentence), each for its group of annotators.

        Its guidelines are guidelines.md beside `folder`, or else the kit's.
        """
        for file in folder.glob("[!.]*"):
            if not (folder / _UNFINISHED).exists():
                raise DiatomError(f"{folder} holds {file.name} and no round. Give another name.")
        ids = [f"{folder.name}-{number:05}" for number in range(1, len(drawn) + 1)]
        known = corpus.reviews.iloc[drawn["row"]].filter(["review_id", "item_id", "rating"])
        sentences = known.assign(sentence_id=ids, text=drawn["sentence"].to_numpy())
        items = corpus.plots[corpus.plots["item_id"].isin(known.get("item_id", []))]
        guidelines = folder.parent / "guidelines.md"
        if not guidelines.exists():
            guidelines = storage.shipped("annotation/guidelines.md")
        with storage.damage_reported(guidelines):
            text = guidelines.read_text("utf-8-sig")
        return cls(
            folder=folder,
            sentences=_records(sentences[["sentence_id", *known, "text"]]),
            items=_records(items.dropna(subset="item_id")),
            votes=[
                Vote(k, n, "first") for k, group in zip(ids, groups, strict=True) for n in group
            ],
            annotators=list(annotators),
            settings=settings,
            guidelines=text,
        )

    def examples(self) -> dict[str, dict[str, str]]:
        """What an annotator sees of each sentence. The rating is left out, since it would sway."""
        items, shown = {item["item_id"]: item for item in self.items}, {}
        for sentence in self.sentences:
            item = items.get(sentence.get("item_id"), {})
            shown[sentence["sentence_id"]] = {
                "text": sentence["text"],
                "title": item.get("title") or sentence.get("item_id", ""),
                "plot": textwrap.shorten(item.get("plot", ""), _GLIMPSE, placeholder="…"),
                "sentence_id": sentence["sentence_id"],
            }
        return shown

    def plots_for(self, annotator: str) -> list[str]:
        """The whole plot of each item that the annotator meets, as sections of Markdown."""
        asked = {vote.sentence_id for vote in self.votes_of(annotator)}
        met = {s.get("item_id") for s in self.sentences if s["sentence_id"] in asked}
        return sorted(
            f"### Plot: {_plain(item.get('title') or item['item_id'])}\n\n{_plain(item['plot'])}"
            for item in self.items
            if item["item_id"] in met and item.get("plot")
        )

    def annotations(self) -> Annotations:
        notes = []
        if self.model_labelled:
            notes.append(
                f"The round “{self.name}” is model-labelled: a language model invented its "
                "sentences and wrote every vote. It shows the method, and measures no people."
            )
        if not self.settings["fair_sample"]:
            notes.append(f"The round “{self.name}” {NO_FAIR_SAMPLE}")
        if withdrawn := sum(bool(vote.withdrawn and not vote.labels) for vote in self.votes):
            notes.append(
                f"Labels of “{self.name}” that their annotators withdrew: {withdrawn:,}. They are "
                "kept on record, and count as no vote."
            )
        texts = {s["sentence_id"]: s["text"] for s in self.sentences}
        return Annotations(texts, self.votes, notes, self.decisions)

    def votes_of(self, annotator: str) -> list[Vote]:
        return [vote for vote in self.votes if vote.annotator == annotator]

    def merge(
        self,
        annotator: str,
        exported: Iterable[Vote],
        offered: Sequence[str] = (),
        source: Source | None = None,
    ) -> int:
        """Take in an annotator's answers, and count those that are new, changed or withdrawn.

        offered: the labels that their project still has. An empty answer withdraws only these,
        since deleting a label from a project empties everyone's answers.
        source: the project and server that exported them.
        """
        asked, changed = {vote.sentence_id: vote for vote in self.votes_of(annotator)}, 0
        for answer in exported:
            if answer.annotator == annotator and (held := asked.get(answer.sentence_id)):
                held.comments += [text for text in answer.comments if text not in held.comments]
                changed += held.update(answer.labels, source or Source(), offered)
        return changed

    def settle(self, sentence_id: str, label: str, reason: str = "") -> None:
        """Record the researcher's label for a sentence whose votes have no majority."""
        grouped = self.annotations().by_sentence()
        if sentence_id not in grouped:
            hint = suggest(sentence_id, list(grouped))
            raise DiatomError(f"{self.name} has no sentence {sentence_id!r}. {hint}")
        if (chosen := label.strip().title()) not in LABELS:
            raise DiatomError(f"A sentence cannot be labelled {label!r}. {suggest(label, LABELS)}")
        if (status := decide(grouped[sentence_id])[1]) not in OPEN:
            raise DiatomError(
                f"{sentence_id} has the status {status}. Only a disputed or undecided sentence "
                "can be settled."
            )
        decision = {"sentence_id": sentence_id, "label": chosen, "reason": reason}
        if (decision := decision | {"date": str(date.today())}) not in self.decisions[-1:]:
            self.decisions.append(decision)

    def enlist(self, names: Sequence[str]) -> None:
        """Add annotators, who have no sentences yet."""
        for name in set(names) & set(self.replaced):
            raise DiatomError(f"{name} has been replaced in {self.name}. Give another name.")
        self.annotators = checked_names(list(dict.fromkeys([*self.annotators, *names])))

    def ask_for_third_votes(self, among: Sequence[str]) -> list[str]:
        """Give each disagreement to one of `among`. Returns the ids that they have all seen."""
        grouped = self.annotations().by_sentence()
        settled = {decision["sentence_id"] for decision in self.decisions}
        due = [
            Vote(sentence_id, "", "third")
            for sentence_id, votes in grouped.items()
            if sentence_id not in settled
            and decide(votes)[1] == "disputed"
            and all(vote.stage != "third" for vote in votes)
        ]
        stuck = self._share_out(due, among, grouped)
        self.votes += [vote for vote in due if vote.annotator]
        return stuck

    def hand_over(self, leaver: str, among: Sequence[str]) -> Counter[str]:
        """Share out what `leaver` has not labelled, and count who got it. Their labels stay."""
        left = [v for v in self.votes_of(leaver) if not v.labels and v.stage != "handed over"]
        moved = [Vote(vote.sentence_id, "", vote.stage) for vote in left]
        among = [name for name in among if name != leaver]
        if stuck := self._share_out(moved, among, self.annotations().by_sentence()):
            raise DiatomError(
                f"Nobody is free to take {len(stuck):,} of the sentences of {leaver}: a person "
                "sees a sentence only once. Name a newcomer to take them."
            )
        for vote in left:
            vote.stage = "handed over"  # owed no longer, and kept only if it has a history
        self.votes = [
            v for v in self.votes if v.annotator != leaver or v.labels or v.earlier or v.comments
        ]
        self.votes += moved
        self.annotators = [name for name in self.annotators if name != leaver]
        self.replaced = list(dict.fromkeys([*self.replaced, leaver]))
        return Counter(vote.annotator for vote in moved)

    def _share_out(
        self, votes: list[Vote], among: Sequence[str], grouped: Mapping[str, list[Vote]]
    ) -> list[str]:
        """Name for each vote the least burdened annotator who has not seen its sentence."""
        load, stuck = Counter(vote.annotator for vote in self.votes), []
        for vote in votes:
            seen = {other.annotator for other in grouped[vote.sentence_id]}
            if free := [name for name in among if name not in seen]:
                vote.annotator = min(free, key=load.__getitem__)
                load[vote.annotator] += 1
            else:
                stuck.append(vote.sentence_id)
        return stuck

    def save(self) -> None:
        """Write the round. If this is cut short, the files still make a round that loads."""
        if not (self.folder / MANIFEST).exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            (self.folder / _UNFINISHED).touch()
            _write_lines(self.folder / "sentences.jsonl", self.sentences)
            _write_lines(self.folder / "items.jsonl", self.items)
            with storage.replace_file(self.folder / "guidelines.md") as scratch:
                scratch.write_text(self.guidelines, "utf-8")
        annotations = self.annotations()
        grouped = annotations.by_sentence()
        votes = (vote for votes in grouped.values() for vote in votes)
        _write_lines(
            self.folder / "votes.jsonl", ({k: v for k, v in vars(x).items() if v} for x in votes)
        )
        outcome = annotations.labels()[["sentence_id", "label", "status", "text"]].astype(object)
        rows = outcome.where(outcome.notna(), None).to_dict("records")
        _write_lines(self.folder / "labels.jsonl", rows)
        body = {name: getattr(self, name) for name in _FIELDS} | {"notes": annotations.notes}
        storage.write_json(self.folder / MANIFEST, "round", FORMAT_VERSION, body)
        (self.folder / _UNFINISHED).unlink(missing_ok=True)

    @classmethod
    def load(cls, folder: storage.PathLike) -> Self:
        path = Path(folder).expanduser().resolve()
        body = storage.read_json(path / MANIFEST, "round", FORMAT_VERSION)
        if body["format_version"] == 1:
            body |= {"projects": {}, "unlocated": True, "decisions": []}
        with storage.damage_reported(path):
            held = cls(
                folder=path,
                sentences=_read_lines(path / "sentences.jsonl"),
                items=_read_lines(path / "items.jsonl"),
                votes=[Vote(**row) for row in _read_lines(path / "votes.jsonl")],
                guidelines=(path / "guidelines.md").read_text("utf-8"),
                **{name: body[name] for name in _FIELDS},
            )
            if {vote.sentence_id for vote in held.votes} != held.annotations().texts.keys():
                raise ValueError("votes.jsonl and sentences.jsonl list different sentences")
            if body["format_version"] == 2:
                _migrate_vote_sources(held)
        # A save that was cut short may have given sentences to someone not yet listed.
        named = dict.fromkeys([*held.annotators, *(vote.annotator for vote in held.votes)])
        held.annotators = [name for name in named if name not in held.replaced]
        return held

    def __repr__(self) -> str:
        answered = sum(bool(vote.labels) for vote in self.votes)
        return (
            f"Round {self.name}: {len(self.sentences):,} sentences, {len(self.annotators)} "
            f"annotators, {answered:,} of {len(self.votes):,} votes pulled"
        )


def _migrate_vote_sources(held: Round) -> None:
    """Attribute each vote of a format 2 round to its annotator's project, on an unknown server."""
    for vote in held.votes:
        if vote.labels and not vote.server and (project := held.projects.get(vote.annotator)):
            vote.project_created = Source.from_project("", project["created"]).project_created


def rounds_in(folder: storage.PathLike) -> list[Round]:
    """The rounds in `folder`, oldest first, without the model-labelled example."""
    found = [Round.load(file.parent) for file in sorted(Path(folder).glob(f"*/{MANIFEST}"))]
    return sorted((held for held in found if not held.model_labelled), key=lambda r: r.number)


def checked_names(names: Sequence[str]) -> list[str]:
    """Names that can be a Doccano account, a file in its export, and a folder."""
    for name in names:
        if not _NAME.fullmatch(name) or name.casefold() == "all":
            raise DiatomError(
                f"{name!r} cannot be a name. Use up to 40 letters, digits and . _ - @, start with "
                "a letter or a digit, and avoid the word all."
            )
    for name, times in Counter(name.casefold() for name in names).items():
        if times > 1:
            raise DiatomError(f"The annotator {name!r} is named twice. Give each a distinct name.")
    return list(names)


def _plain(text: str) -> str:
    """`text` on one line, with nothing left that Markdown would act on."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(text.split()))


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return [{k: v for k, v in row.items() if pd.notna(v)} for row in table.to_dict("records")]


def _write_lines(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    with storage.replace_file(path) as scratch:
        scratch.write_bytes(lines.encode(errors="backslashreplace"))


def _read_lines(path: Path) -> list[dict[str, Any]]:
    with storage.damage_reported(path), path.open(encoding="utf-8-sig") as file:
        return [json.loads(line) for line in file if line.strip()]
