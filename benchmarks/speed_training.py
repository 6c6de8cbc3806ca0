"""The steps of training beside other tools', on one thread of a warm process."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import inputs
import numpy as np
import peers
import torch
from common import table, timed
from threadpoolctl import threadpool_limits

from diatom import Corpus, Diatom
from diatom.models.base import training_rows
from diatom.models.baselines.gibbs_lda import GibbsLda
from diatom.models.baselines.jst import Jst
from diatom.models.baselines.prodlda import ProdLda
from diatom.models.nn import trainer

SIZES = (2_500, 25_000)
_STEPS, _FADE = 100, 0.8
Row = tuple[str, float, float]  # the work, the peer's seconds and ours


@threadpool_limits.wrap(1)
def peers_table(scratch: Path) -> None:
    torch.set_num_threads(1)

    def rows() -> Iterator[list[Any]]:
        for size in SIZES:
            for work, theirs, mine in _all(Corpus.read(*inputs.write(scratch, size))):
                yield [work, f"{size:,}", f"{theirs:.4g}", f"{mine:.4g}", f"{theirs / mine:.1f}x"]

    table(["Work, and peer", "Reviews", "Peer, s", "Ours, s", "Ratio"], rows())
    square = torch.rand(1024, 1024)
    rate = 2 * 1024**3 / _best(lambda: square @ square) / 1e9
    print(f"\nA large matrix product runs at {rate:.0f} GFLOP/s.")


def _all(corpus: Corpus) -> Iterator[Row]:
    def sweep(kind: Any) -> float:
        few, many = (_best(lambda n=n: kind(sweeps=n).fit(corpus), 2) for n in (1, 41))
        return (many - few) / 40

    yield "A sweep of JST; of tomotopy's LDA", sweep(GibbsLda), sweep(Jst)

    for hidden in (100, 200):  # our default size, and TopMost's
        yield f"An epoch of ProdLDA, {hidden} units; TopMost's", *_prodlda(corpus, hidden)
    yield "A step of `Diatom.paper()`; its dense form", *_paper(corpus)


def _prodlda(corpus: Corpus, hidden: int) -> tuple[float, float]:
    """Both have 50 topics, dropout, and 200 reviews a batch."""
    model, rows = ProdLda(hidden=hidden, dropout=0.4), training_rows(corpus)
    network, batch = _untrained(model, corpus)
    options = {"epochs": 2, "batch_size": 200, "learning_rate": 0.002, "patience": 1}
    theirs = peers.topmost_trainer(corpus, epochs=2, en_units=model.hidden)
    theirs.get_top_words = theirs.test = lambda *_: None  # neither is training
    ours = _best(lambda: trainer.train(network, batch, rows, rows[:0], **options))
    return _best(theirs.train) / 2, ours / 2


def _paper(corpus: Corpus) -> tuple[float, float]:
    rows = training_rows(corpus)
    rows = rows[corpus.plot_ids[rows] >= 0]
    network, batch = _untrained(Diatom.paper(), corpus)
    counts, plots = (torch.tensor(a.toarray()) for a in (corpus.counts, corpus.plot_counts))
    labels, plot_ids = torch.tensor(corpus.label_ids), torch.tensor(corpus.plot_ids)

    def ours(at: np.ndarray) -> Any:
        return sum(network.losses(batch(at), 0.75 * _FADE).values())

    def dense(at: np.ndarray) -> Any:
        given = counts[at], plots[plot_ids[at]], labels[at], plot_ids[at]
        return peers.dense_loss(network, *given, _FADE)

    def step(loss: Callable[[np.ndarray], Any], fused: bool) -> float:
        optimizer = torch.optim.Adam(network.train().parameters(), fused=fused)

        def steps() -> None:
            for at in np.random.default_rng(0).choice(rows, (_STEPS, 64)):
                optimizer.zero_grad()
                loss(at).backward()
                optimizer.step()

        return _best(steps) / _STEPS

    seconds = step(dense, False), step(ours, True)
    network.eval()
    torch.testing.assert_close(ours(rows[:64]), dense(rows[:64]), rtol=1e-4, atol=0)
    return seconds


def _untrained(model: Any, corpus: Corpus) -> tuple[Any, Any]:
    model = replace(model, epochs=1).fit(corpus)
    return model._build(corpus), model._batches(corpus, torch.device("cpu"))


def _best(work: Callable[[], Any], times: int = 3) -> float:
    return min(timed(work)[0] for _ in range(times))
