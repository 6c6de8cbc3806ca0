"""The names that a user gives to topics, by an option or in topics.csv, kept from run to run.

A name is tied to its topic's words when it is first seen, and follows those from then on. A record
beside topics.csv holds the names, and the table as it was written, against which edits show.
"""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from diatom import storage
from diatom.analysis.names import same_topic
from diatom.corpus.tables import Role, read_table
from diatom.errors import DiatomError, suggest
from diatom.report import sheets

TABLE = "topics.csv"
FORMAT_VERSION = 1
_RECORD = ".topic-names.json"
_WINDOWS = "cp1252"  # what Excel's plain CSV is written in, in western Europe and the Americas
_LAST_DECIMAL = 1e-6  # of a number in the table
_ROLES = {
    "topic": Role("topic", required=True),
    "name": Role("name", required=True),
    "words": Role("words"),
}

Row = dict[str, str]


@dataclass
class Name:
    """name: empty for the automatic one. number, words: its topic's, when it was given.

    option: the row that gave it by an option; None if it was typed into topics.csv.
    shown_as: the topic that it was for in the latest table.
    """

    name: str
    number: str
    words: list[str]
    option: Row | None = None
    shown_as: str | None = None


class TopicNames:
    """The names given so far for the report or the notebooks' results in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # While a report is being made, the names are those of the one that it will replace.
        home = folder if (folder / _RECORD).exists() else storage.destination(folder)
        self._file = home / TABLE
        self._names: list[Name] = []  # the latest last
        self._written: dict[str, Row] = {}
        if (home / _RECORD).exists():
            body = storage.read_json(home / _RECORD, "topic-names", FORMAT_VERSION)
            self._names, self._written = [Name(**name) for name in body["names"]], body["table"]
        self._hash = storage.digest(self._file) if self._file.is_file() else None
        self._is_edited = bool(self._hash) and not storage.is_unchanged(home, TABLE)
        rows = _rows(self._file) if self._hash else []
        if not self._written and not self._is_edited:  # a report from before there were records
            self._written = {row["topic"]: row for row in rows if "words" in row}
        self._only_names = bool(self._written) and _same_but_for_names(self._written, rows)
        if self._is_edited:
            self._take_edits(rows)

    def accepted(self) -> dict[str, str]:
        """The hash of an edited topics.csv, for `storage`. An edit beyond names is refused."""
        if not (self._is_edited and self._hash):
            return {}
        if not self._only_names:
            raise DiatomError(
                f"{self._file} is not as diatom-kit wrote it, perhaps in more than its names, so "
                "it will not be overwritten. Move it, and to keep its names give it as --names "
                'FILE, or in Python names_file="FILE".'
            )
        return {TABLE: self._hash}

    def give(self, topics: pd.DataFrame, names: Mapping[str, str], names_file: str = "") -> None:
        """Take the options of this run in place of those of the last.

        A topic given by its number alone is the one that the user last saw under that number, or
        in a new folder the one in `topics`.
        """
        options = _named_rows(names_file) if names_file else []
        options += [{"topic": topic, "name": name} for topic, name in names.items()]
        self._names = [old for old in self._names if not old.option or old.option in options]
        seen = dict(zip(topics["topic"], topics["words"], strict=True))
        seen |= {topic: _words(row["words"]) for topic, row in self._written.items()}
        known = [old.option for old in self._names]
        for row in (row for row in options if row not in known):
            topic = row["topic"]
            if not (words := _words(row.get("words", "")) or seen.get(topic)):
                raise DiatomError(f"There is no topic {topic!r} to name. {suggest(topic, seen)}")
            self._names.append(Name(row["name"], topic, list(words), row))

    def apply(self, topics: pd.DataFrame) -> tuple[pd.Series, list[str]]:
        """The column `name` with the user's names in it, and the names that fit no topic."""
        for each in self._names:
            each.shown_as = same_topic(each.words, each.number, topics)
        chosen = {each.shown_as: each.name for each in self._names}
        column = [chosen.get(topic) or name for topic, name in topics[["topic", "name"]].to_numpy()]
        unused = [each.name for each in self._names if each.name and not each.shown_as]
        return pd.Series(column, topics.index), unused

    def write(self, table: pd.DataFrame) -> None:
        """Write topics.csv, and the record."""
        file, accepted = self.folder / TABLE, self.accepted()
        storage.check_results(self.folder, [TABLE], accepted)
        rows = table.astype(object).map(sheets.as_text).to_dict("records")
        self._written = {row["topic"]: row for row in rows}
        body = {"names": [asdict(name) for name in self._names], "table": self._written}
        with storage.replace_result(self.folder / _RECORD) as scratch:
            storage.write_json(scratch, "topic-names", FORMAT_VERSION, body)
        if accepted and file.exists():
            storage.adopt_results(self.folder, [TABLE])
        sheets.write_csv(table, file)
        self._is_edited = False

    def _take_edits(self, rows: list[Row]) -> None:
        for row in rows:
            was = self._written.get(topic := row.get("topic", ""))
            if was and "name" in row and not _same_text(was["name"], row["name"]):
                self._names = [old for old in self._names if old.option or old.shown_as != topic]
                self._names.append(Name(row["name"], topic, _words(was["words"])))


def accepted(folder: Path, writes: Iterable[str]) -> dict[str, str]:
    """`TopicNames.accepted`, for a run that `writes` these files in `folder`."""
    with storage.open_folder(folder):
        return TopicNames(folder).accepted() if TABLE in writes else {}


def _named_rows(path: str) -> list[Row]:
    hint = "Call the columns topic and name."
    rows = read_table(path, _ROLES, hint=hint).rows.dropna(subset=["topic", "name"])
    return rows.map(sheets.as_text).map(sheets.unguarded).to_dict("records")


def _words(cell: str) -> list[str]:
    return [word.strip() for word in cell.split(",") if word.strip()]


def _rows(file: Path) -> list[Row]:
    """Every cell of topics.csv, however a spreadsheet saved it. An added column has its place."""
    content = file.read_bytes()
    try:
        text = content.decode("utf-16" if b"\0" in content else "utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode(_WINDOWS, "replace")
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    with suppress(csv.Error, ValueError):  # what is no table has no rows
        lines = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        header, *rows = ([sheets.unguarded(c.strip()) for c in line] for line in lines if any(line))
        places = {at: name for at, name in enumerate(header) if header.index(name) == at and name}
        return [
            dict.fromkeys(places.values(), "")
            | {places.get(at, str(at)): cell for at, cell in enumerate(row) if cell}
            for row in rows
        ]
    return []


def _same_but_for_names(written: dict[str, Row], rows: list[Row]) -> bool:
    return sorted(row.get("topic", "") for row in rows) == sorted(written) and all(
        row.keys() == (was := written[row["topic"]]).keys()
        and all(_same_cell(was[column], row[column]) for column in was.keys() - {"name"})
        for row in rows
    )


def _same_cell(written: str, found: str) -> bool:
    with suppress(ValueError):
        return math.isclose(float(written), float(found.replace(",", ".")), abs_tol=_LAST_DECIMAL)
    return _same_text(written, found)


def _same_text(written: str, found: str) -> bool:
    """Excel's plain CSV has one or two question marks for each character that it cannot hold."""
    narrowed = written.strip().encode(_WINDOWS, "replace").decode(_WINDOWS)
    if narrowed == written.strip():
        return found == narrowed
    return found == written.strip() or re.sub(r"\?+", "?", found) == re.sub(r"\?+", "?", narrowed)
