"""Each feature through the Python interface: `in_python.py FEATURE REVIEWS PLOTS OUT [--warm]`.

It prints the seconds that the feature took. With --warm, it is first run on a few other reviews,
which leaves out the imports and the loading of models.
"""

import sys
import time
from pathlib import Path

import pandas as pd

import diatom
from diatom.report import sheets

_FEW = 300  # reviews that warm a process up
_MOST_LDA_TOKENS = 1_000_000  # as in 04_topics


def fit(reviews: str, plots: str, out: Path) -> None:
    diatom.Diatom().fit(diatom.Corpus.read(reviews, plots))


def wide(reviews: str, plots: str, out: Path) -> None:
    from diatom.experiments.scoring import Scorer

    corpus = diatom.Corpus.read(reviews, plots, vocabulary_size=30_000)
    assert len(corpus.vocabulary) == 30_000
    Scorer(corpus).scores(diatom.Diatom(n_plot_topics=100, n_opinion_topics=100).fit(corpus))


def run(reviews: str, plots: str, out: Path) -> None:
    """The models and tables of `diatom run`, without its figures, pages and workbook."""
    from diatom.analysis import examples, findings, items, trends
    from diatom.analysis import topics as analysis
    from diatom.analysis.opinions import Opinions
    from diatom.experiments.scoring import Scorer
    from diatom.models.baselines.controls import ReselectedLda

    read = diatom.Corpus.read
    corpus = read(reviews, plots or None) if reviews else diatom.Corpus.builtin("snippets")
    corpus.save(out / "corpus")
    model, scorer = diatom.Diatom().fit(corpus), Scorer(corpus)
    model.save(out / "model")
    miner = diatom.OpinionMiner().fit(corpus)
    opinions = Opinions.read(miner, corpus).with_points(miner)
    sheets.write_csv(opinions.to_frame(), out / "opinions.csv")
    shares = model.transform(corpus)
    topics = analysis.describe(scorer.topics(model, shares), corpus)
    scorer.scores(model)
    if corpus.counts.sum() <= _MOST_LDA_TOKENS:
        scorer.topics(ReselectedLda(n_topics=len(topics)).fit(corpus))
    analysis.positions(model)
    examples.typical_sentences(model, corpus, shares)
    sheets.write_csv(analysis.document_table(model, corpus, shares), out / "documents.csv")
    sheets.write_csv(findings.ranking(opinions), out / "findings.csv")
    sheets.write_csv(trends.over_time(opinions), out / "trends.csv")
    sheets.write_csv(findings.segments(opinions), out / "segments.csv")
    found = items.by_aspect(opinions, items.summarise(opinions)[:3000])
    sheets.write_csv(items.finding_table(found), out / "item_findings.csv")


def tag(reviews: str, plots: str, out: Path) -> None:
    tags = diatom.load(out / "model").tag_sentences(pd.read_csv(reviews)["text"])
    tags.to_parquet(out / "tags.parquet")


def aspects(reviews: str, plots: str, out: Path) -> None:
    from diatom.analysis import aspects as analysis
    from diatom.analysis import items
    from diatom.analysis.opinions import Opinions

    corpus = diatom.Corpus.read(reviews, plots, split_by="paper")
    model = diatom.Valta().fit(corpus)
    model.save(out / "aspect_model")
    sheets.write_csv(model.sentence_aspects(corpus), out / "sentence_aspects.csv")
    opinions = Opinions.read(diatom.OpinionMiner().fit(corpus), corpus)
    opinions = analysis.sorted_by(model, opinions, analysis.names(model, corpus))
    found = items.by_aspect(opinions, items.overview(corpus)[:3000])
    sheets.write_csv(items.finding_table(found), out / "item_opinions.csv")


def reproduce(reviews: str, plots: str, out: Path) -> None:
    from diatom.experiments import plan
    from diatom.experiments.grid import Grid

    data = plan.corpora(diatom.Corpus.read(reviews, plots, split_by="paper"))
    Grid(workers=1, cache=out / "cache").run(plan.comparison(data, ["svm-tfidf"], [50], 2), data)


def agreement(votes: str, plots: str, out: Path) -> None:
    from diatom.annotation import read_annotations

    annotations = read_annotations(votes)
    diatom.metrics.pairwise_agreement(annotations.independent_votes())
    sheets.write_csv(annotations.labels(), out / "labels.csv")


def main(name: str, reviews: str, plots: str, out: str, *options: str) -> None:
    feature = globals()[name]
    if "--warm" in options:
        import inputs

        few = (reviews, plots) if feature is agreement else inputs.write(Path(out, "few"), _FEW)
        feature(*map(str, few), Path(out))
    began = time.perf_counter()
    feature(reviews, plots, Path(out))
    print(time.perf_counter() - began)


if __name__ == "__main__":
    main(*sys.argv[1:])
