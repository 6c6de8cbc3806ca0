"""The analyst's own list of aspects, and the file that a report writes to start one from.

Once that file's cells differ from what the kit wrote, it is the analyst's, and is never written.
"""

import re
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from diatom import storage
from diatom.errors import DiatomError

if TYPE_CHECKING:
    from diatom.models.opinions.miner import OpinionMiner

FILE = "aspects_to_edit.csv"
_BETWEEN_WORDS = re.compile(r"[,;|\n]")
_YAML = (".yaml", ".yml")
ORIGIN_FORMAT_VERSION = 1
_ORIGIN_FILE = ".aspects-origin.json"

type Row = tuple[str, list[str]]  # an aspect's name and words


@dataclass
class Origin:
    """What the aspects file was written from.

    source, corpus: the name and fingerprint of the corpus. sketch: the lowest hashes of its texts.
    rows: the rows as written. overall_aspect: the name of the one for verdicts on the whole item.
    found_rows: the rows of the fit before any edit; none if it was fitted from seed words.
    found_count: the number of aspects that this fit was asked for, if any.
    """

    source: str
    corpus: str
    sketch: list[int]
    rows: list[Row] = field(default_factory=list)
    overall_aspect: str = ""
    found_rows: list[Row] = field(default_factory=list)
    found_count: int | None = None


def edited(folder: Path) -> Path | None:
    """The file in `folder`, or in the report that it will replace, if it is the analyst's.

    A file that was only saved again, with the same rows and no further column, is not.
    """
    if not accepted(folder):
        return None
    path = storage.destination(folder) / FILE
    header = path.read_bytes().splitlines()[:1]
    has_two_columns = [len(re.split(rb"[,;\t]", line)) for line in header] == [2]
    return None if has_two_columns and not read_edited_rows(folder) else path


def accepted(folder: Path) -> dict[str, str]:
    """The hash of a modified file, so that `storage` lets a run go ahead."""
    home = storage.destination(folder)
    is_modified = (home / FILE).is_file() and not storage.is_unchanged(home, FILE)
    return {FILE: storage.digest(home / FILE)} if is_modified else {}


def chosen(given: str, folder: Path) -> dict[str, list[str]] | int | None:
    """What `OpinionMiner` takes as aspects, from a number, a path, or else an edited file."""
    if given.strip().isdecimal():
        return int(given)
    return read(path) if (path := given or edited(folder)) else None


def read(path: storage.PathLike) -> dict[str, list[str]]:
    """Seed words by aspect, from a table of aspect and words, or from YAML."""
    seeds: dict[str, list[str]] = {}
    for name, words in read_rows(path):
        seeds.setdefault(name, []).extend(words)
    return seeds


def read_rows(path: storage.PathLike) -> list[Row]:
    """Return each row's name and words. Names that differ only in case get one spelling."""
    from diatom.models.opinions.seeds import OTHER

    file = Path(path).expanduser()
    pairs = _yaml_pairs(file) if file.suffix.lower() in _YAML else _table_pairs(file)
    rows: list[Row] = []
    spellings: dict[str, str] = {}
    for name, cell in pairs:
        words = _split_words(cell)
        if words and not name:
            raise DiatomError(f"{file}: the words {cell!r} have no aspect. Name one beside them.")
        if name and name.lower() != OTHER:
            rows.append((spellings.setdefault(name.lower(), name), words))
    if not rows:
        raise DiatomError(f"{file} lists no aspect. Give each a name and a few words.")
    return rows


def read_edited_rows(output_directory: Path) -> list[Row]:
    """Return the rows of the aspects file, or none if they are the rows that were written."""
    if not accepted(output_directory):
        return []
    path = storage.destination(output_directory) / FILE
    rows, origin = read_rows(path), read_origin(path.parent)
    return [] if origin and sorted(rows) == sorted(origin.rows) else rows


def list_rows(miner: OpinionMiner) -> list[Row]:
    """Return the rows to write for `miner`: its seed words if it has any, or its display words."""
    words_by_aspect = dict(miner.aspects()[:-1].to_numpy())  # the last is "other"
    if isinstance(miner.given_aspects, dict):
        seeds = miner.edits_.apply_to_words(miner.given_aspects)
        words_by_aspect = {name: seeds.get(name, []) for name in words_by_aspect}
    # Words identify a row after a rename, so every row has at least one.
    return [
        (name, _split_words(",".join(words)) or [name]) for name, words in words_by_aspect.items()
    ]


def write(miner: OpinionMiner, folder: Path) -> None:
    """Write the miner's aspects for editing, unless the folder has an edited file already."""
    import pandas as pd

    from diatom.report import sheets

    if not edited(folder):
        if accepted(folder):
            storage.adopt_results(folder, [FILE])
        sheets.write_csv(pd.DataFrame(list_rows(miner), columns=["aspect", "words"]), folder / FILE)


def read_origin(directory: Path) -> Origin | None:
    """Return the origin of the aspects file in `directory`, or None if none is recorded."""
    if not (path := directory / _ORIGIN_FILE).exists():
        return None
    body = storage.read_json(path, "aspects-origin", ORIGIN_FORMAT_VERSION)
    with storage.damage_reported(path):
        body |= {key: list(map(tuple, body[key])) for key in ("rows", "found_rows")}
        return Origin(**{each.name: body[each.name] for each in fields(Origin)})


def write_origin(output_directory: Path, origin: Origin) -> None:
    with storage.replace_result(output_directory / _ORIGIN_FILE) as path:
        storage.write_json(path, "aspects-origin", ORIGIN_FORMAT_VERSION, asdict(origin))


def _split_words(cell: str) -> list[str]:
    return [word for part in _BETWEEN_WORDS.split(cell) if (word := part.strip())]


def _table_pairs(file: Path) -> list[tuple[str, str]]:
    from diatom.corpus.tables import Role, read_table
    from diatom.report import sheets

    roles = {
        "aspect": Role("aspect aspects", "name category theme topic", required=True),
        "words": Role("words word", "keywords keyword seeds seed_words terms", required=True),
    }
    rows = read_table(file, roles, hint="Call the columns aspect and words.").rows
    cells = rows[list(roles)].astype(object).map(sheets.as_text).map(sheets.unguarded)
    return [(name.strip(), words) for name, words in cells.to_numpy()]


def _yaml_pairs(file: Path) -> list[tuple[str, str]]:
    """Read as nodes, in which a name may come twice, and no word such as "no" turns into False."""
    import yaml

    def words(node: Any) -> str:
        if isinstance(node, yaml.SequenceNode):
            return ",".join(map(words, node.value))
        if isinstance(node, yaml.ScalarNode):
            return str(node.value)
        line = node.start_mark.line + 1
        raise DiatomError(f"{file}, line {line}: write an aspect as in price: [price, cheap].")

    try:
        root = yaml.compose(file.read_bytes(), yaml.SafeLoader)
    except yaml.YAMLError as error:
        raise DiatomError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(root, yaml.MappingNode):  # a name alone is its own seed
        return [(name.strip(), "") for name in words(root).split(",")] if root else []
    return [(words(name).strip(), words(listed)) for name, listed in root.value]
