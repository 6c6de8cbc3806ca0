"""A corpus as files: Parquet for its tables, safetensors for its tokens and JSON for the rest."""

import hashlib
import json
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
from safetensors.numpy import load_file, save

from diatom import storage
from diatom.corpus.formats import TEXT
from diatom.corpus.tokenizer import Tokenizer
from diatom.corpus.tokens import Tokens

if TYPE_CHECKING:
    from diatom.corpus.corpus import Corpus

FORMAT_VERSION = 2
_ROW_GROUP = 20_000  # reviews copied at a time


def write(corpus: Corpus, folder: storage.PathLike) -> None:
    with storage.replace_folder(folder, "corpus") as out:
        corpus.reviews.to_parquet(out / "reviews.parquet", row_group_size=_ROW_GROUP)
        corpus.plots.to_parquet(out / "plots.parquet")
        arrays = {"capitals": corpus.capitals, "foreign": corpus.foreign}
        for name, packed in (("reviews", corpus.packed), ("plots", corpus.packed_plots)):
            arrays |= {f"{name}.ids": packed.ids, f"{name}.offsets": packed.offsets}
        (out / "tokens.safetensors").write_bytes(save(arrays))
        body = {
            "checksums": storage.checksums(out),
            "origin": corpus.origin,
            "tokenizer": corpus.tokenizer.to_json(),
            "valence": corpus.valence,
            "vocabulary": corpus.vocabulary,
            "words": {"reviews": corpus.packed.words, "plots": corpus.packed_plots.words},
        }
        storage.write_json(out / "corpus.json", "corpus", FORMAT_VERSION, body)


def compute_fingerprint(corpus: Corpus) -> str:
    """Return a hash of the content that `write` stores, other than `corpus.origin`."""
    settings = [corpus.tokenizer.to_json(), corpus.vocabulary, corpus.valence, corpus.packed.words]
    digest = hashlib.sha256(json.dumps(settings).encode())
    digest.update(corpus.packed.ids.data)
    for table in (corpus.reviews, corpus.plots):
        digest.update(repr(list(table)).encode())
        for start in range(0, len(table), _ROW_GROUP):
            batch = table.iloc[start : start + _ROW_GROUP]
            digest.update(pd.util.hash_pandas_object(batch, index=False).to_numpy())
    return digest.hexdigest()


def read(folder: storage.PathLike) -> dict[str, Any]:
    """The fields of the corpus that `write` left in `folder`."""
    with storage.open_folder(folder) as path, storage.damage_reported(path):
        body = storage.read_json(path / "corpus.json", "corpus", FORMAT_VERSION)
        storage.verify(path, body["checksums"])
        arrays = load_file(path / "tokens.safetensors")

        def packed(name: str) -> Tokens:
            return Tokens(body["words"][name], arrays[f"{name}.ids"], arrays[f"{name}.offsets"])

        if body["format_version"] == 1:
            terms = [*body["words"]["reviews"], *body["words"]["plots"]]
            tokenizer = Tokenizer.from_version_1(body["tokenizer"], terms)
        else:
            tokenizer = Tokenizer.from_json(body["tokenizer"])
        reviews = with_arrow_text(pd.read_parquet(path / "reviews.parquet"))
        return {
            "reviews": reviews,
            "plots": pd.read_parquet(path / "plots.parquet"),
            "packed": packed("reviews"),
            "packed_plots": packed("plots"),
            "capitals": arrays["capitals"],
            "tokenizer": tokenizer,
            "vocabulary": body["vocabulary"],
            "valence": body["valence"],
            "origin": {"groups": [], "notes": [], "column_uses": []} | body["origin"],
            "foreign": arrays.get("foreign", np.zeros(len(reviews), bool)),
        }


def with_arrow_text(table: pd.DataFrame) -> pd.DataFrame:
    """Text columns as Arrow strings whose gaps are NaN, whatever they were read as.

    Each is one piece, or Arrow would join the pieces again whenever a few rows are picked.
    """

    def joined(column: pd.Series) -> pd.Series:
        pieces = pa.table({"cells": column.astype(TEXT)})["cells"]
        return pd.Series(pieces.combine_chunks(), column.index, TEXT)

    names = table.columns.difference(["rating", "date", "empty"])
    return table.assign(**{name: joined(table[name]) for name in names})
