"""Votes from rounds, Doccano's exports, MOBO's files and any table of text and labels."""

import json
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from diatom import storage
from diatom.annotation.rounds import MANIFEST, Round, rounds_in
from diatom.annotation.votes import LABELS, SEVERAL_LABELS, Annotations, Vote
from diatom.corpus.column_spec import ColumnSpec
from diatom.corpus.columns import NESTED
from diatom.corpus.files import unzipped
from diatom.corpus.formats import frames
from diatom.corpus.labels import is_gap, label_key, misspelt
from diatom.corpus.tables import Role, Source, read_table
from diatom.errors import DiatomError

_ROLES = {
    "sentence_id": Role("sentence_id"),
    "id": Role("id"),
    "text": Role("text", "sentence data", required=True),
    "label": Role("label labels annotations", "tag category class", required=True),
    "annotator": Role("annotator"),
    "comments": Role("comments"),
}
_SPELLINGS = {label.casefold(): label for label in LABELS} | {"pos": "Positive", "neg": "Negative"}
_MOBO_LABELS = {str(number): label for number, label in enumerate(LABELS)}
_TABLES = {".jsonl", ".json", ".csv", ".tsv", ".parquet", ".xlsx", ".zip"}
_LIST_MARK = "\0"  # marks a cell that held a list, since a table's cells are text


def read_annotations(
    sources: Source | Iterable[Source], encoding: str = "utf-8-sig"
) -> Annotations:
    """Read one source or several: a round's folder, a folder of rounds or of exports, "example",
    a Doccano export (zip, JSONL or CSV), a MOBO file, or a table with a text and a label.

    Sentences are matched by `sentence_id`, or else by `id`. A file's name is its annotator's,
    unless it has an annotator column.
    """
    reader = _Reader(encoding)
    for source in as_sources(sources):
        reader.add(source)
    return reader.result()


def as_sources(sources: Source | Iterable[Source]) -> list[Source]:
    if isinstance(sources, str | pd.DataFrame) or not isinstance(sources, Iterable):
        return [sources]
    if listed := list(sources):
        return listed
    raise DiatomError("No labelled sentences were given. Name a round, an export or a table.")


class _Reader:
    def __init__(self, encoding: str) -> None:
        self.encoding = encoding
        self.texts: dict[str, str] = {}
        self.votes: dict[tuple[str, str], Vote] = {}
        self.notes: list[str] = []
        self.decisions: list[dict[str, str]] = []
        self.round_ids: dict[str, str] = {}
        self.retexted: set[str] = set()
        self.relabelled = self.tables = 0
        # By `label_key`, the spelling that stands for all: ours, or else the first one met.
        self.spellings = dict(_SPELLINGS)
        self.people: dict[str, str] = {}
        self.first_use: dict[str, str] = {}  # where each label of a table was first met

    def add(self, source: Any) -> None:
        if isinstance(source, pd.DataFrame):
            return self._add_table(source, "the DataFrame", "table")
        is_example = isinstance(source, str) and source == "example"
        path = storage.shipped("annotation/example") if is_example else Path(source).expanduser()
        if (path / MANIFEST).exists() or (path.name == MANIFEST and path.exists()):
            return self._add_round(Round.load(path if path.is_dir() else path.parent))
        if any(path.glob(f"*/{MANIFEST}")):
            if not (rounds := rounds_in(path)):
                raise DiatomError(
                    f"{path} holds no round but the example. Name that, or start one."
                )
            for held in rounds:
                self._add_round(held)
        elif path.is_dir():
            if not (files := sorted(file for file in path.iterdir() if _is_table(file))):
                raise DiatomError(f"{path} holds no round and no export. Name a folder that does.")
            for file in files:
                self.add(file)
        elif path.suffix.lower() == ".zip":
            with unzipped(path) as members:
                for file in filter(_is_table, members):
                    self.add(file)
        else:
            for frame in frames(path, ColumnSpec(_ROLES).known, self.encoding, self.notes):
                owner = frame.attrs.get("sheet") or re.sub(r"\.\w+(\.gz)?$", "", path.name)
                if len(frame):  # Doccano writes one newline for a member with no rows
                    self._add_table(frame, path.name, owner)

    def result(self) -> Annotations:
        if not self.texts:
            raise DiatomError("The files hold no sentences. Export all rows, confirmed or not.")
        used = {label for vote in self.votes.values() for label in vote.labels}
        for label, where in self.first_use.items():
            if label not in LABELS and (meant := misspelt(label, sorted(used & set(LABELS)))):
                raise DiatomError(
                    f"{where}: the label {label!r} is unknown. Did you mean {meant!r}?"
                )
        votes, notes = [], self.notes
        for vote in self.votes.values():
            if vote.annotator:
                votes.append(vote)
            else:  # the list holds everyone's labels, so each is a vote
                votes += [Vote(vote.sentence_id, "", labels=[label]) for label in vote.labels]
                votes.append(Vote(vote.sentence_id, "", comments=vote.comments))
        if several := sum(len(vote.labels) > 1 for vote in votes):
            notes.append(f"{SEVERAL_LABELS} Answers of that kind: {several:,}.")
        if self.relabelled:
            notes.append(
                "Where two files give one annotator different labels for a sentence, the later "
                f"file counts ({self.relabelled:,} of them). If the files are different people's, "
                "name each after its annotator."
            )
        if self.retexted:
            notes.append(
                f"Some sentence ids, such as {min(self.retexted)}, stand for different texts in "
                "different rows. They were matched by id all the same: check that the files "
                "belong together."
            )
        return Annotations(self.texts, votes, list(dict.fromkeys(notes)), self.decisions)

    def _add_round(self, held: Round) -> None:
        found = held.annotations()
        for sentence_id in found.texts:
            if self.round_ids.setdefault(sentence_id, held.id) != held.id:
                raise DiatomError(
                    f"Two rounds use the sentence id {sentence_id}. Read them one at a time."
                )
        self.texts |= found.texts
        for vote in found.votes:
            self._person(vote.annotator)
        self.notes += found.notes
        self.decisions += found.decisions
        self._add_votes(found.votes)

    def _add_table(self, frame: pd.DataFrame, name: str, owner: str) -> None:
        flat = frame.map(lambda cell: _listed(cell) if isinstance(cell, NESTED) else cell)
        hint = "Keep one column called text and one called label."
        rows = read_table(flat, _ROLES, hint=hint, name=name).rows
        self.tables += 1
        votes: dict[tuple[str, str], Vote] = {}
        for number, row in enumerate(rows.to_dict("records"), 1):
            if not row["text"].strip():
                continue
            sentence_id = self._identify(row, f"file{self.tables}-row{number}")
            annotator = self._person(row.get("annotator") or ("" if owner == "all" else owner))
            where = f"{name}, row {number}"
            # A second upload repeats every row, so one annotator's copies are taken together.
            for who, given in _answers(row["label"], annotator, where):
                label = self.spellings.setdefault(label_key(given), given)
                self.first_use.setdefault(label, where)
                vote = votes.setdefault((sentence_id, who), Vote(sentence_id, who))
                if not who or label not in vote.labels:
                    vote.labels = sorted([*vote.labels, label])
            for comment in _entries(row.get("comments")):
                vote = votes.setdefault((sentence_id, annotator), Vote(sentence_id, annotator))
                vote.comments.append(str(comment))
        self._add_votes(votes.values())

    def _person(self, name: str) -> str:
        person = self.people.setdefault(label_key(name), name)
        if person != name:
            self.notes.append(f"The annotators {person!r} and {name!r} are taken as one person.")
        return person

    def _identify(self, row: dict[str, Any], position: str) -> str:
        if sentence_id := row.get("sentence_id"):
            if self.texts.setdefault(sentence_id, row["text"]).split() != row["text"].split():
                self.retexted.add(sentence_id)
            return sentence_id
        # Doccano's own ids hold within one server only, so another text is another sentence.
        sentence_id = row.get("id") or position
        if self.texts.setdefault(sentence_id, row["text"]).split() != row["text"].split():
            sentence_id += f"~{zlib.crc32(ascii(row['text'].split()).encode()):08x}"
            self.texts[sentence_id] = row["text"]
        return sentence_id

    def _add_votes(self, votes: Iterable[Vote]) -> None:
        for vote in votes:
            held = self.votes.setdefault((vote.sentence_id, vote.annotator), vote)
            self.relabelled += bool(held.labels and vote.labels and held.labels != vote.labels)
            held.labels, held.stage = vote.labels or held.labels, vote.stage or held.stage
            held.comments = list(dict.fromkeys(held.comments + vote.comments))


def _answers(cell: str | None, annotator: str, where: str) -> Iterator[tuple[str, str]]:
    """Who gave which label, from a list, from CSV's Plot#Positive, or from MOBO's annotations."""
    for entry in [] if is_gap(cell or "") else _entries(cell, "#"):
        if isinstance(entry, dict):
            if (label := _MOBO_LABELS.get(str(entry.get("label")))) is None:
                raise DiatomError(
                    f"{where}: {json.dumps(entry)[:60]} is not one of MOBO's labels, 0 to 3. "
                    "Export a text classification project, with the labels' names."
                )
            yield f"user {entry['user']}" if "user" in entry else "", label
        elif isinstance(entry, list):
            raise DiatomError(
                f"{where}: the labels mark spans. Export a text classification project."
            )
        elif entry is not None and not is_gap(entry):
            yield annotator, str(entry).strip()


def _listed(cell: Any) -> str:
    return _LIST_MARK + json.dumps([cell] if isinstance(cell, dict) else list(cell), default=str)


def _entries(cell: str | None, separator: str | None = None) -> list[Any]:
    if cell and cell.startswith(_LIST_MARK):
        return json.loads(cell.removeprefix(_LIST_MARK))
    return [] if not cell else cell.split(separator) if separator else [cell]


def _is_table(file: Path) -> bool:
    return file.suffix.lower() in _TABLES and not file.name.startswith((".", "~$"))
