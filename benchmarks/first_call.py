"""One piece of work in a new process: `first_call.py WORK PATH...` prints two times.

They are the seconds of the call, and of the imports that only this call needs. Each function here
gets the input ready, starts the clock with `yield`, imports, yields again, and makes the call.
"""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

N_TOPICS = 50


def read(reviews: str, plots: str) -> Iterator[None]:
    yield
    from diatom import Corpus

    yield
    Corpus.read(reviews, plots)


def spacy_loop(reviews: str, plots: str) -> Iterator[None]:
    """The loop that one would write by hand for the paper's preprocessing."""
    yield
    import pandas as pd
    import spacy

    yield
    texts = [*pd.read_parquet(reviews)["text"], *pd.read_parquet(plots)["plot"]]
    nlp, tokens = spacy.blank("en"), []
    nlp.add_pipe("lemmatizer", config={"mode": "lookup"})
    nlp.initialize()
    for text in nlp.pipe(texts):
        kept = (t for t in text if t.is_alpha and not t.is_stop and len(t) > 2)
        tokens.append([t.lemma_.lower() for t in kept])


def coherence(file: str) -> Iterator[None]:
    topics, texts = json.loads(Path(file).read_text("utf-8"))
    yield
    from diatom import metrics

    yield
    for measure in ("c_v", "npmi"):
        metrics.coherence(topics, texts, measure)


def gensim_coherence(file: str, processes: str) -> Iterator[None]:
    topics, texts = json.loads(Path(file).read_text("utf-8"))
    yield
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    yield
    given = {"topics": topics, "texts": texts, "dictionary": Dictionary(texts)}
    for measure in ("c_v", "c_npmi"):
        CoherenceModel(**given, coherence=measure, processes=int(processes)).get_coherence()


def fit(reviews: str) -> Iterator[None]:
    from diatom import Corpus

    corpus = Corpus.read(reviews)
    yield
    from diatom import Diatom

    yield
    Diatom(n_plot_topics=N_TOPICS // 2, n_opinion_topics=N_TOPICS // 2).fit(corpus)


def tomotopy_lda(reviews: str, workers: str) -> Iterator[None]:
    """Only the sampler, with none of the shares and word lists that a fit of ours ends with."""
    from diatom import Corpus

    corpus = Corpus.read(reviews)
    texts = corpus.packed.take(corpus.rows("train")).restricted(corpus.vocabulary).lists()
    yield
    import tomotopy

    yield
    sampler = tomotopy.LDAModel(k=N_TOPICS, seed=0)
    for words in filter(None, texts):
        sampler.add_doc(words)
    sampler.train(500, workers=int(workers))


def grid(folder: str, cache: str, workers: str) -> Iterator[None]:
    """Six fits of JST, with their scores."""
    from diatom import Corpus

    corpus = Corpus.load(folder)
    yield
    from diatom.experiments import plan
    from diatom.experiments.grid import Grid

    yield
    jobs = plan.comparison({plan.MAIN: corpus}, ["jst"], [N_TOPICS], 6)
    assert (Grid(workers=int(workers), cache=cache).run(jobs, corpus)["status"] == "ok").all()


if __name__ == "__main__":
    began, ready = (time.perf_counter() for _ in globals()[sys.argv[1]](*sys.argv[2:]))
    print(time.perf_counter() - ready, ready - began)
