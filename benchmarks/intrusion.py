"""A blind word-intrusion test (Chang et al. 2009) of our topics against LDA re-selected.

`intrusion.py make DATA FOLDER` writes sheet.txt for a reader, and key.json, which they must not
see. `intrusion.py score FOLDER ANSWERS` marks a file with a number and a word on each line.
"""

import argparse
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
from common import table
from word_lists import OURS, RESELECTED, Study

from diatom import storage

STUDIES, SHOWN = ("apps", "hotels", "imdb"), 5
INSTRUCTION = (
    "Each line has five words from one topic of some reviews, and one intruder.\n"
    "Answer each on a line of its own, with its number and the intruder, as in: 7 banana\n\n"
)


def make(data: Path, folder: Path, cache: Path) -> None:
    """The intruder is a top word of another topic of the same model, and not in this one's list."""
    rng, questions = np.random.default_rng(0), []
    for name in STUDIES:
        study = Study(name, data, cache)
        lists = study.lists(OURS, 0) | study.lists("LDA", 0)
        for model in (OURS, "LDA" + RESELECTED):
            leading = {word for words in lists[model] for word in words[:SHOWN]}
            for words in lists[model]:
                intruder = rng.choice(sorted(leading - set(words)))
                shown = [study.corpus.spelling(word).lower() for word in (intruder, *words[:SHOWN])]
                question = {"corpus": name, "model": model, "intruder": shown[0]}
                questions.append(question | {"words": rng.permutation(shown).tolist()})
    key = {n: questions[at] for n, at in enumerate(rng.permutation(len(questions)), 1)}
    lines = [f"{n} ({entry['corpus']}): {', '.join(entry['words'])}\n" for n, entry in key.items()]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "sheet.txt").write_text(INSTRUCTION + "".join(lines), "utf-8")
    (folder / "key.json").write_text(json.dumps(key, indent=1), "utf-8")


def score(folder: Path, answers: Path) -> None:
    """The share of intruders found. A question without an answer counts as missed."""
    key = pd.read_json(folder / "key.json", orient="index")
    lines = re.findall(r"(?m)^\s*(\d+)[ \t.:)]+(.*\S)", answers.read_text("utf-8-sig"))
    given = pd.Series({int(number): word.lower() for number, word in lines}).reindex(key.index)
    print(f"{given.notna().sum()} of {len(key)} questions are answered.")
    key["found"] = given == key["intruder"]
    shares = key.pivot_table("found", "corpus", "model", margins=True)
    table(["", *shares.columns], shares.itertuples())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["make", "score"])
    parser.add_argument("paths", type=Path, nargs=2)
    parser.add_argument("--cache", type=Path, default=storage.cache_dir("quality"))
    args = parser.parse_args()
    if args.action == "make":
        make(args.paths[0], args.paths[1], args.cache)
    else:
        score(*args.paths)


if __name__ == "__main__":
    main()
