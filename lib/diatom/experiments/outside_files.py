"""Topics and shares that another tool has written, as a model of the comparison."""

import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from diatom.corpus import Corpus, pretokenized
from diatom.corpus.column_names import normalize_name
from diatom.corpus.tables import Role, Table, read_table
from diatom.errors import DiatomError
from diatom.experiments.outside import Entrant
from diatom.models.baselines.outside import Output

_TOPICS = {
    "topic": Role("topic topic_id"),
    "text": Role("words word terms term keywords top_words representation", required=True),
    "block": Role("block"),
    "seed": Role("seed"),
}
_SHARES = {
    "review_id": Role("review_id", "id", required=True),
    "predicted": Role("predicted"),
    "seed": Role("seed"),
}
_OUTLIERS = "-1"  # BERTopic's name for the reviews that it gives no topic
_ONE_FIT = -1  # stands for the seed in tables that have none


def from_files(path: Path, corpus: Corpus) -> Entrant:
    """A table of topics, or a folder with the table `topics` and perhaps `shares`."""
    encoding = corpus.origin["encoding"]
    topics_file, shares_file = _files(path)
    hint = "Call the columns topic and words."
    listed = read_table(topics_file, _TOPICS, encoding=encoding, hint=hint)
    outputs = {seed: Output(_topics(rows, listed.name)) for seed, rows in _by_seed(listed)}
    if shares_file:
        hint = "Give it the column review_id, and one for each topic."
        table = read_table(shares_file, _SHARES, encoding=encoding, hint=hint)
        shares = dict(_by_seed(table))
        if shares.keys() != outputs.keys():
            raise DiatomError(f"{table.name} and {listed.name} must have the same seeds, or none.")
        outputs = {s: _with_shares(outputs[s], table, shares[s], corpus) for s in outputs}
    files = [file.read_bytes() for file in (topics_file, shares_file) if file]
    return Entrant.of(
        path.resolve().name if path.is_dir() else path.name.partition(".")[0],
        partial(_output, outputs),
        *files,
        n_topics=len(next(iter(outputs.values())).topics),
        seeds=[None if seed == _ONE_FIT else seed for seed in outputs],
    )


def _output(outputs: dict[int, Output], corpus: Corpus, n_topics: int, seed: int) -> Output:
    return outputs.get(seed) or outputs[_ONE_FIT]


def _files(path: Path) -> tuple[Path, Path | None]:
    if path.suffix == ".py":
        raise DiatomError(f"Name the class in that file too, as in {path.name}:MyModel.")
    if not path.is_dir():
        return path, None
    topics, shares = (sorted(path.glob(f"{name}.*")) for name in ("topics", "shares"))
    topics = [file for file in topics if file.suffix != ".html"]  # a report's page
    if len(topics) != 1 or len(shares) > 1:
        raise DiatomError(
            f"{path} must hold one table such as topics.csv, and at most one such as shares.csv."
        )
    return topics[0], next(iter(shares), None)


def _by_seed(table: Table) -> list[tuple[int, pd.DataFrame]]:
    if "seed" not in table.rows:
        return [(_ONE_FIT, table.rows)]
    if not table.rows["seed"].fillna("").str.isdecimal().all():
        raise DiatomError(f"{table.name}: each seed must be a whole number from 0.")
    return [(int(str(seed)), rows) for seed, rows in table.rows.groupby("seed", sort=False)]


def _topics(rows: pd.DataFrame, source: str) -> pd.DataFrame:
    """topic, words and perhaps block, from a row for each topic or a row for each word."""
    rows = rows.assign(topic=rows.get("topic", range(len(rows))))
    rows = rows[(rows["topic"] != _OUTLIERS) & (rows["text"].str.strip() != "")]
    if rows.empty or rows["topic"].isna().any():
        raise DiatomError(f"{source} needs a topic and its words in every row.")
    is_by_word = rows["topic"].duplicated().any()
    if is_by_word and rows["text"].str.contains(", ").any():
        raise DiatomError(f"{source} lists a topic twice. For several fits, add a column seed.")
    topics = rows.groupby("topic", sort=False)
    table = topics[[name for name in ["block"] if name in rows]].first()
    table["words"] = topics["text"].agg(
        lambda cells: cells.str.strip().tolist() if is_by_word else _words(cells.iloc[0])
    )
    return table.reset_index()


def _words(cell: str) -> list[str]:
    """From "sea, front desk", "['sea', 'front desk']" or "sea front_desk"."""
    cell = cell.replace("\N{NO-BREAK SPACE}", " ")
    parts = re.split(r"[,;|]" if re.search(r"[,;|]", cell) else r"[ \t\n]+", cell)
    words = (pretokenized.restored(part).strip().strip("[]'\"") for part in parts)
    return [word for word in words if word]


def _with_shares(output: Output, table: Table, rows: pd.DataFrame, corpus: Corpus) -> Output:
    topics, columns = output.topics, {c.key: c for c in table.unused}
    shares = pd.DataFrame(index=rows.index)
    for topic in topics["topic"].astype(str):
        named = [column for column in table.unused if column.name == topic]
        if not (column := next(iter(named), None) or columns.get(normalize_name(f"topic {topic}"))):
            raise DiatomError(f"{table.name} has no column for the topic {topic!r}. Add one.")
        cells = column.values[rows.index].fillna("0").str.replace(",", ".")
        shares[topic] = pd.to_numeric(cells, errors="coerce")
        for cell in cells[shares[topic].isna()]:
            raise DiatomError(f"{table.name}: the share {cell!r} of topic {topic} is no number.")
    for repeated in rows["review_id"][rows["review_id"].duplicated()]:
        raise DiatomError(f"{table.name} has the review_id {repeated!r} twice. Keep one row.")
    ids = corpus.reviews["review_id"]
    at = pd.Index(rows["review_id"]).get_indexer(pd.Index(ids, dtype=object))
    if len(missing := ids[(at < 0) & ~corpus.reviews["empty"]]):
        raise DiatomError(
            f"{table.name} lacks {len(missing):,} of the reviews, such as the review_id "
            f"{missing.iloc[0]!r}. Give the shares of every review, those for dev and test too."
        )
    # A review with no word of the vocabulary may be left out: it gets no shares and any label.
    values = np.vstack([shares.to_numpy(), np.zeros(len(topics))])[at]
    has_labels = "predicted" in rows and corpus.classes
    labels = rows["predicted"].reset_index(drop=True).reindex(at) if has_labels else None
    if labels is not None:
        labels = labels.mask(labels.isna() & corpus.reviews["empty"].to_numpy(), corpus.classes[-1])
    return Output(topics, values, None if labels is None else labels.to_numpy())
