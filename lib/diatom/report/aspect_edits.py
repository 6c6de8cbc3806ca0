"""Chooses a report's miner, and applies to it the edits in the aspects file.

Edits are the difference between the file and the rows that were written to it. They apply to the
fit that those rows came from, so nothing is refitted.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from diatom import storage
from diatom.analysis.wording import some
from diatom.corpus import Corpus
from diatom.models.opinions.miner import OpinionMiner
from diatom.models.opinions.seeds import OTHER, OVERALL, find_overall
from diatom.report import aspect_file
from diatom.report.aspect_file import FILE, Origin, Row

type Fit = Callable[[dict[str, list[str]] | int | None], OpinionMiner]

_SKETCH_SIZE = 100  # hashed texts, which estimate the overlap of two corpora within about 0.1


@dataclass
class Choice:
    """source, detail: where the aspects came from, and what was done to them, in sentences.

    notes: the edits that had no effect.
    """

    miner: OpinionMiner
    source: str = ""
    detail: str = ""
    notes: list[str] = field(default_factory=list)


def choose_miner(
    aspects: str,
    corpus: Corpus,
    output_directory: Path,
    fit: Fit,
    earlier_miner: OpinionMiner | None = None,
) -> Choice:
    """Return the miner for the parameter `aspects`, with the edits in `output_directory` applied.

    Writes the aspects file unless it has been edited. `fit` fits a miner for given aspects.
    """
    edited_path = aspect_file.edited(output_directory)
    destination = storage.destination(output_directory)
    origin = aspect_file.read_origin(destination)
    if edited_path and not origin and (destination / "corpus/corpus.json").exists():
        origin = _describe_corpus(Corpus.load(destination / "corpus"))  # from an earlier release
    edited_rows = aspect_file.read_edited_rows(output_directory)
    current, hashes = _describe_corpus(corpus), _hash_texts(corpus)
    is_path = bool(aspects) and not aspects.strip().isdecimal()
    is_related = not origin or np.isin(np.array(origin.sketch, np.uint64), hashes).mean() >= 0.5
    uses_edited_file = bool(edited_rows) and is_related and not (aspects or earlier_miner)

    if earlier_miner:
        choice = Choice(earlier_miner, "The aspects are the earlier model's, with no refit.")
    elif is_path:
        path = Path(aspects).expanduser()
        rows, origins = aspect_file.read_rows(path), [aspect_file.read_origin(path.parent), origin]
        choice = _apply_file(rows, origins, current, fit)
        choice.source = f"The aspects are those of {aspects}."
    elif uses_edited_file:
        choice = _apply_file(edited_rows, [origin], current, fit)
        choice.source = f"The aspects are those of {FILE}."
    else:
        current.found_count = int(aspects) if aspects else None
        choice = Choice(fit(current.found_count), "The aspects were found in these reviews.")
        current.found_rows = aspect_file.list_rows(choice.miner)

    if not edited_path:
        aspect_file.write(choice.miner, output_directory)
        rows, overall_aspect = aspect_file.list_rows(choice.miner), choice.miner.overall_aspect_
        origin = replace(current, rows=rows, overall_aspect=overall_aspect)
    elif uses_edited_file or (is_path and edited_path.samefile(Path(aspects).expanduser())):
        origin = replace(origin or current, source=current.source, sketch=current.sketch)
    elif origin and origin.rows == aspect_file.list_rows(choice.miner):
        if edited_rows:
            edited = _apply_edits(choice.miner, edited_rows)
            source = f"{choice.source} They were edited in {FILE}."
            choice = replace(edited, source=source, notes=choice.notes + edited.notes)
    else:
        belongs_to = (
            "other aspects" if is_related or not origin else f"other reviews ({origin.source})"
        )
        choice.notes.append(
            f"{FILE} was saved for {belongs_to}, so it was neither applied nor overwritten. Move "
            "or delete it to get one for these aspects, or give its path in the option aspects."
        )
    if origin:
        aspect_file.write_origin(output_directory, origin)
    return choice


def _hash_texts(corpus: Corpus) -> np.ndarray:
    return np.unique(pd.util.hash_pandas_object(corpus.reviews["text"], index=False))


def _describe_corpus(corpus: Corpus) -> Origin:
    sketch = _hash_texts(corpus)[:_SKETCH_SIZE].tolist()
    return Origin(corpus.origin["source"], corpus.fingerprint, sketch)


def _apply_file(rows: list[Row], origins: list[Origin | None], current: Origin, fit: Fit) -> Choice:
    """Apply `rows` as edits to the found aspects that they derive from, or else fit them as seeds.

    Sets the fields `found_rows` and `found_count` of `current` in the first case.
    """
    overall_aspect = find_overall(name for name, _ in rows)
    for origin in filter(None, origins):
        if origin.corpus == current.corpus and _derives_from(rows, origin.found_rows):
            miner = fit(origin.found_count)
            if aspect_file.list_rows(miner) == origin.found_rows:
                current.found_rows, current.found_count = origin.found_rows, origin.found_count
                return _apply_edits(miner, rows)
        overall_words = dict(origin.rows).get(origin.overall_aspect)
        renamed = (name for name, words in rows if words == overall_words)
        overall_aspect = next(renamed, overall_aspect)
    return Choice(_fit_rows(rows, overall_aspect, fit), detail="They were fitted from its words.")


def _fit_rows(rows: list[Row], overall_aspect: str, fit: Fit) -> OpinionMiner:
    """Fit each row under a key that is derived from its words, so that names do not affect it."""
    seeds: dict[str, list[str]] = {}
    labels = {OVERALL: overall_aspect or OVERALL}
    for name, words in rows:
        if name != overall_aspect:
            seeds[key := _make_key(words or [name], labels)] = words or [name]
            labels[key] = name
        elif words and words != [OVERALL]:
            seeds.setdefault(OVERALL, []).extend(words)
    miner = fit(seeds or {OVERALL: [OVERALL]})
    fitted_names = set(miner.aspects()["aspect"])
    return miner.relabel({key: label for key, label in labels.items() if key in fitted_names})


def _apply_edits(miner: OpinionMiner, rows: list[Row]) -> Choice:
    """Apply the difference between `rows` and the rows of `miner`."""
    original = dict(aspect_file.list_rows(miner))
    matches = _match_rows(list(original.items()), rows)
    labels = {name: rows[matches[name]][0] if name in matches else OTHER for name in original}
    if labels.get(miner.overall_aspect_) == OTHER:
        labels[miner.overall_aspect_] = miner.overall_aspect_
    changes = [f"“{old}” is now “{new}”" for old, new in labels.items() if old != new]
    seeds: dict[str, list[str]] = {}
    for index, (label, words) in enumerate(rows):
        names = [name for name in matches if matches[name] == index]
        known_words = {word.lower() for name in names for word in original[name]}
        new_words = [word for word in words if word.lower() not in known_words]
        if new_words or not names:
            key = names[0] if names else _make_key(new_words or [label], labels)
            seeds[key], labels[key] = new_words or [label], label
            changes.append(f"“{label}” takes the opinions on {', '.join(seeds[key])}")
    listed_words = {word.lower() for _, words in rows for word in words}
    deleted_words = [w for name in matches for w in original[name] if w.lower() not in listed_words]
    note = (
        f"Deleting a word from a row moves no opinion: {some(deleted_words, 10)}. To move the "
        "opinions on a word, list it in another row."
    )
    edited = (miner.add_aspects(seeds) if seeds else miner).relabel(labels)
    summary = f"Nothing was refitted: {'; '.join(changes) or 'no label has changed'}."
    return Choice(edited, detail=summary, notes=[note] if deleted_words else [])


def _match_rows(original_rows: list[Row], rows: list[Row]) -> dict[str, int]:
    """Return, for each name in `original_rows` that was kept, the index of its row in `rows`.

    A row is matched by having the same words, then most of the words, then the same name.
    """
    word_sets = [{word.lower() for word in words} for _, words in rows]
    criteria: list[Callable[[str, set[str], int], bool]] = [
        lambda name, words, index: words == word_sets[index] and name == rows[index][0],
        lambda _, words, index: words == word_sets[index],
        lambda _, words, index: 2 * len(words & word_sets[index]) > len(words),
        lambda name, _, index: name.lower() == rows[index][0].lower(),
    ]
    matches: dict[str, int] = {}
    for is_match in criteria:
        free_indices = [index for index in range(len(rows)) if index not in matches.values()]
        for name, words in original_rows:
            word_set = {word.lower() for word in words}
            indices = [index for index in free_indices if is_match(name, word_set, index)]
            if indices and name not in matches:
                matches[name] = max(indices, key=lambda index: len(word_set & word_sets[index]))
    return matches


def _derives_from(rows: list[Row], found_rows: list[Row]) -> bool:
    """Whether `rows` keep most of the words of some found aspect, and so are not a new list."""
    subjects = [(name, words) for name, words in found_rows if name != OVERALL]
    return bool(_match_rows(subjects, [("", words) for _, words in rows]))


def _make_key(words: list[str], used_keys: dict[str, str]) -> str:
    key = f"[{', '.join(words)}]"
    while key.lower() in map(str.lower, used_keys):
        key += "+"
    return key
