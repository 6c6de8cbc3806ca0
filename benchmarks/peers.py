"""Other people's tools, and plain forms of ours, on the kit's tokens."""

import subprocess
import sys
from functools import cache
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.data import DataLoader

from diatom import Corpus, storage
from diatom.models.base import training_rows
from diatom.models.diatom.paper import PaperNetwork
from diatom.models.nn.decoder import LogLinearDecoder
from diatom.models.nn.layers import Encoder, gaussian_kl, sample


def topmost_trainer(corpus: Corpus, seed: int = 0, epochs: int = 200, **sizes: int) -> Any:
    """TopMost's ProdLDA at its defaults, ready for `train()`, which returns its topics first."""
    model, trainer = _topmost()
    torch.manual_seed(seed)
    rows = torch.from_numpy(corpus.counts[training_rows(corpus)].toarray())
    batches = DataLoader(rows, batch_size=200, shuffle=True, drop_last=len(rows) % 200 == 1)
    data = SimpleNamespace(vocab=corpus.vocabulary, train_data=rows, train_dataloader=batches)
    return trainer(model(len(corpus.vocabulary), **sizes), data, 10, epochs)


@cache
def _topmost() -> tuple[Any, Any]:
    """Only its own files are installed, apart from the kit: its dependencies break a CPU torch."""
    root = storage.cache_dir("peers") / "topmost"
    if not root.exists():
        install = ["install", "--quiet", "--no-deps", "--target", root.parent, "topmost==1.0.2"]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    for name in ("", ".models", ".trainers", ".data"):  # each would import those dependencies
        sys.modules[f"topmost{name}"] = package = ModuleType(f"topmost{name}")
        package.__path__ = [str(root / name[1:])]
    return (
        import_module("topmost.models.basic.ProdLDA").ProdLDA,
        import_module("topmost.trainers.basic.basic_trainer").BasicTrainer,
    )


def dense_loss(
    network: PaperNetwork,
    counts: Tensor,
    plots: Tensor,
    labels: Tensor,
    plot_ids: Tensor,
    fade: float,
) -> Tensor:
    """The published model's whole loss, straight from the equations, on `network`'s weights.

    `counts` and `plots` are dense, with a row for each review.
    """
    s, side = network.settings, network.plot_network
    assert side is not None and network.sentiment is not None

    def encode(encoder: Encoder, x: Tensor, n: int) -> tuple[list[Tensor], Tensor]:
        """`n` networks, which the kit keeps side by side."""
        hidden = [F.softplus(x @ words) for words in encoder.words.chunk(n, dim=1)]
        for layer in encoder.deeper:
            parts = zip(hidden, *layer.parameters(), strict=True)
            hidden = [F.softplus(h @ weight + bias) for h, weight, bias in parts]
        hidden = [F.dropout(h, s.dropout, network.training) for h in hidden]
        heads = [rows.chunk(2 * n, dim=1) for rows in encoder.heads.chunk(n)]
        out = torch.hstack([hidden[at % n] @ heads[at % n][at] for at in range(2 * n)])
        mean, log_variance = encoder.norm(out).chunk(2, dim=1)
        draws = sample(mean, log_variance, network.training).chunk(n, dim=1)
        codes = [F.dropout(draw.softmax(1), s.dropout, network.training) for draw in draws]
        return codes, gaussian_kl(mean, log_variance)

    def rebuild(decoder: LogLinearDecoder, code: Tensor, x: Tensor) -> Tensor:
        logits = decoder.background + code @ decoder.topics
        return -(x * torch.lerp(decoder.norm(logits), logits, fade).log_softmax(1)).sum(1)

    (plot, opinion), kl = encode(network.encoders, counts, 2)
    (summary,), plot_kl = encode(side.encoders, plots, 1)
    topics, guess = network.decoder.topics, network.sentiment(plot).log_softmax(1)
    uniform = torch.full_like(guess, 1 / guess.shape[1])
    return (
        (rebuild(network.decoder, torch.cat([plot, opinion], 1), counts) + kl).mean()
        + s.plot_weight * (rebuild(side.decoder, summary, plots) + plot_kl).mean()
        + s.orthogonality_weight * (topics @ topics.T - torch.eye(len(topics))).norm()
        + s.sentiment_weight * F.cross_entropy(network.sentiment(opinion), labels)
        + s.adversary_weight * nn.KLDivLoss(reduction="batchmean")(guess, uniform)
        + s.plot_weight
        * sum(F.cross_entropy(side.classifier(z), plot_ids) for z in (summary, plot))
    )
