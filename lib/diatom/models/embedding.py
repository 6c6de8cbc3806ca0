"""Vectors of words and sentences from sentence-transformers, each worked out only once."""

import hashlib
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from diatom import progress, storage
from diatom.corpus.texts import as_texts
from diatom.errors import DiatomError
from diatom.models.prefixes import local_folder, prefix_of

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_CACHE_VERSION = 1
_CHUNK = 256  # texts between two writes to the cache, so that an interrupted run keeps its work


def embed(
    texts: Iterable[str], model: storage.PathLike = DEFAULT_MODEL, prefix: str | None = None
) -> np.ndarray:
    """Texts by dimensions, as float32 rows of length 1.

    `model` is a name on the Hugging Face hub, or a folder. It is loaded only if some text is not
    in the user's cache yet. `prefix` goes before each text; by default it is the model's own.
    """
    wanted, name = as_texts(texts), _identity(model)
    if prefix is None:
        if local_folder(model) is None:
            _encoder(name)  # which downloads the files that tell
        prefix = prefix_of(model)
    keys = {text: hashlib.sha256(text.encode(errors="replace")).digest() for text in wanted or [""]}
    reading = hashlib.sha256((repr(name) + prefix).encode()).hexdigest()[:16]
    file = f"v{_CACHE_VERSION}-{reading}.sqlite"
    path = storage.cache_dir("vectors") / file
    try:
        with closing(sqlite3.connect(path, timeout=60)) as cache:
            cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            vectors = _held(cache, keys)
            # Texts of like length share a batch, which saves padding.
            missing = sorted(keys.keys() - vectors.keys(), key=lambda text: (len(text), text))
            with progress.bar("Embedding", len(missing), "text") as bar:
                for start in range(0, len(missing), _CHUNK):
                    chunk = {text: keys[text] for text in missing[start : start + _CHUNK]}
                    with storage.lock(path.parent):  # parallel fits share the work on like texts
                        _fill(cache, chunk, name, prefix)
                    vectors |= _held(cache, chunk)
                    bar.update(len(chunk))
    except sqlite3.DatabaseError as error:
        raise DiatomError(
            f"The vector cache {path} cannot be used ({error}). Check that the disk has room, "
            "or delete the file: it is made again."
        ) from error
    rows = bytearray().join(vectors[text] for text in wanted)
    width = len(next(iter(vectors.values()))) // 4
    return np.frombuffer(rows, np.float32).reshape(len(wanted), width)


def _identity(model: storage.PathLike) -> tuple[Any, ...]:
    """What to load, followed for a folder by what changes if it is trained again."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        return (str(model),)
    files = sorted((str(p), p.stat().st_mtime_ns) for p in folder.rglob("*") if p.is_file())
    return (str(folder.resolve()), *files)


def _held(cache: sqlite3.Connection, keys: dict[str, bytes]) -> dict[str, bytes]:
    query = "SELECT vector FROM vectors WHERE key = ?"
    return {text: row[0] for text, key in keys.items() for row in cache.execute(query, [key])}


def _fill(
    cache: sqlite3.Connection, keys: dict[str, bytes], name: tuple[Any, ...], prefix: str
) -> None:
    held = _held(cache, keys)
    if texts := [text for text in keys if text not in held]:
        vectors = _encoder(name).encode(
            texts, prompt=prefix or None, normalize_embeddings=True, show_progress_bar=False
        )
        rows = zip(map(keys.get, texts), map(bytes, vectors.astype(np.float32)), strict=True)
        with cache:
            cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)


@lru_cache(maxsize=1)
def _encoder(name: tuple[Any, ...]) -> Any:
    from sentence_transformers import SentenceTransformer
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    with suppress(Exception):  # a copy on this machine needs no network, and no wait for one
        return SentenceTransformer(name[0], local_files_only=True)
    try:
        return SentenceTransformer(name[0])
    except Exception as error:
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
        raise DiatomError(
            f"The sentence encoder {name[0]!r} could not be loaded ({cause}). Check the name; its "
            "first use needs the network. Or give the folder of a sentence-transformers model."
        ) from error
