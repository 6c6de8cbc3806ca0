"""DIATOM as published (Pergola, Gui and He 2021). Equation numbers are the paper's.

Shapes: B reviews, V words, K plot topics, S opinion topics, C classes, P plots in a batch.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from diatom.corpus import Corpus
from diatom.errors import DiatomError
from diatom.models.base import training_rows
from diatom.models.diatom.base import BlockModel
from diatom.models.nn.bags import Bags, Counts, sent
from diatom.models.nn.decoder import FADE_ENDS, LogLinearDecoder, faded
from diatom.models.nn.layers import Classifier, Encoder, dropped, gaussian_kl, label_loss, sample
from diatom.models.nn.model import NeuralModel, log_frequency
from diatom.models.nn.trainer import Network
from diatom.models.state import learnt

_CLASSIFIER_HIDDEN = 50  # appendix A.1
# With `epochs` at None: the steps to aim for, and the fewest and most epochs to take them in.
_STEPS, _FEWEST_EPOCHS, _MOST_EPOCHS = 11_500, 10, 100
_SPARSITY = 0.2  # the share of the decoder's weights that start at 0, as in the authors' code
BATCH_NORMS = ("fading", "fixed", "learnt")


@dataclass(frozen=True)
class Batch:
    bags: Bags  # (B, V)
    labels: Tensor  # (B,) a class, or -1
    plot_ids: Tensor  # (B,) each review's plot, or -1
    # A plot is encoded once a batch, and counts once for each review of it.
    plots: Bags  # (P, V)
    plot_numbers: Tensor  # (P,)
    plot_shares: Tensor  # (P,) the share of the batch that is about each


@dataclass(kw_only=True, eq=False)
class PaperDiatom(BlockModel, NeuralModel):
    """What `Diatom.paper()` makes. A weight of 0 switches its part off.

    n_plot_topics (K), n_opinion_topics (S): the sizes of the two blocks.
    sentiment_weight (gamma): the classifier that reads sentiment from the opinion block.
    adversary_weight (beta): the term that keeps sentiment out of the plot block.
    orthogonality_weight (eta): the term that keeps topics unlike each other.
    plot_weight: the plot network. All four weights count the reviews' bound (alpha) as 1.
    classifier_from, adversary_from: the shares of training after which the classifiers and the
        adversary are unfrozen. With both at 0 there are no stages.
    hidden, layers: the width and the number of each encoder's hidden layers.
    batch_norm: "fading" leaves the decoder by the end of training, as in Scholar. "fixed" stays,
        as in ProdLDA. "learnt" stays, learns its scales and is in the classifiers too, as in the
        authors' code.
    momentum: Adam's beta1.
    dropout: of the encoders' last hidden layers, and of the codes.
    epochs: None gives about 11,500 steps, in 10 to 100 epochs.
    """

    version = 2

    # From the paper.
    n_plot_topics: int = 25
    n_opinion_topics: int = 25
    batch_size: int = 64
    hidden: int = 100
    layers: int = 2
    relevance: float = 0.0
    # Unstated in the paper, and found by search on dev.
    learning_rate: float = 0.0072
    dropout: float = 0.1
    sentiment_weight: float = 11.0
    adversary_weight: float = 10.0
    orthogonality_weight: float = 0.031
    plot_weight: float = 0.21
    classifier_from: float = 0.084
    adversary_from: float = 0.41
    batch_norm: str = "fading"
    momentum: float = 0.99
    # The authors' code has 50 epochs, which is what None gives on 15,000 training reviews.
    epochs: int | None = None

    n_plots_: int = learnt()  # that the plot network tells apart; 0 if there is no such network

    @property
    def block_sizes_(self) -> tuple[int, int]:
        return self.n_plot_topics, self.n_opinion_topics

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.batch_norm not in BATCH_NORMS:
            raise DiatomError(f"batch_norm is one of {BATCH_NORMS}, not {self.batch_norm!r}.")
        if self.momentum >= 1:
            raise DiatomError(f"momentum must be below 1, not {self.momentum}.")

    def _n_epochs(self, steps_per_epoch: int) -> int:
        return self.epochs or min(
            max(round(_STEPS / steps_per_epoch), _FEWEST_EPOCHS), _MOST_EPOCHS
        )

    def _fit(self, corpus: Corpus) -> None:
        self._note_limits(corpus, len(training_rows(corpus)))
        paired = (corpus.plot_ids[training_rows(corpus)] >= 0).any()
        self.n_plots_ = len(corpus.plots) if self.plot_weight and paired else 0
        if self.plot_weight and corpus.plot_counts.nnz and not paired:
            self.notes_.append(
                "No plot belongs to a training review's item, so there is no plot network."
            )
        super()._fit(corpus)

    def _build(self, corpus: Corpus | None) -> PaperNetwork:
        if corpus is None:
            return PaperNetwork(self, *(torch.zeros(len(self.vocabulary_)) for _ in range(2)))
        background = log_frequency(corpus.counts[training_rows(corpus)])
        return PaperNetwork(self, background, log_frequency(corpus.plot_counts))

    def _batches(self, corpus: Corpus, device: torch.device) -> Callable[[np.ndarray], Batch]:
        labels = self._label_ids(corpus)
        reviews, plots = Counts(corpus.counts, device), Counts(corpus.plot_counts, device)

        def batch(rows: np.ndarray) -> Batch:
            ids = corpus.plot_ids[rows]
            numbers, uses = np.unique(ids[ids >= 0], return_counts=True)
            return Batch(
                bags=reviews[rows],
                labels=sent(labels[rows], device),
                plot_ids=sent(ids, device),
                plots=plots[numbers],
                plot_numbers=sent(numbers, device),
                plot_shares=sent((uses / len(rows)).astype(np.float32), device),
            )

        return batch


class Autoencoder(nn.Module):
    """Equations 2 to 5. Each of `sizes` has an encoder, and one decoder reads all their codes."""

    def __init__(self, settings: PaperDiatom, background: Tensor, *sizes: int) -> None:
        super().__init__()
        self.settings = s = settings
        self.sizes, is_learnt = sizes, s.batch_norm == "learnt"
        options: dict[str, Any] = {"dropout": s.dropout, "layers": s.layers}
        self.encoders = Encoder(
            len(background), s.hidden, *sizes, learnt_scale=is_learnt, **options
        )
        self.decoder = LogLinearDecoder(sum(sizes), background, is_learnt)
        nn.init.sparse_(self.decoder.topics.data.T, _SPARSITY)
        if s.batch_norm != "fading":  # the norm takes the background away, so its bias has it
            self.decoder.norm.bias.data = background.clone()

    def encode(self, bags: Bags) -> tuple[list[Tensor], Tensor]:
        """Equations 3 and 4: the codes, (B, size) each, and their KL from the prior, (B,).

        A code comes from a draw in training, and from the posterior's mean otherwise.
        """
        mean, log_variance = self.encoders(bags)
        draws = sample(mean, log_variance, self.training).split(self.sizes, dim=1)
        codes = [dropped(d.softmax(dim=1), self.settings.dropout, self.training) for d in draws]
        return codes, gaussian_kl(mean, log_variance)

    def fade(self, progress: float) -> float:
        """How far the decoder's batch norm is removed."""
        return faded(progress) if self.settings.batch_norm == "fading" else 0.0

    def classifier_of(self, size: int, n_classes: int) -> Classifier:
        return Classifier(size, _CLASSIFIER_HIDDEN, n_classes, self.settings.batch_norm == "learnt")


class PaperNetwork(Autoencoder, Network):
    def __init__(self, settings: PaperDiatom, background: Tensor, plot_background: Tensor) -> None:
        super().__init__(settings, background, *settings.block_sizes_)
        self.sentiment = self.adversary = None
        if n_classes := len(settings.classes_):
            self.sentiment = self.classifier_of(settings.n_opinion_topics, n_classes)
            # Blocks of unequal size cannot share the sentiment classifier.
            if settings.n_plot_topics != settings.n_opinion_topics:
                self.adversary = Classifier(settings.n_plot_topics, _CLASSIFIER_HIDDEN, n_classes)
        self.plot_network = PlotNetwork(settings, plot_background) if settings.n_plots_ else None
        self.settled = max(FADE_ENDS, settings.adversary_from)

    def losses(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        """Equation 8, term by term."""
        s, stage = self.settings, self.stage(progress)
        (plot, opinion), kl = self.encode(batch.bags)  # (B, K) and (B, S)
        code = torch.cat([plot, opinion], dim=1)
        terms = {  # equation 5
            "reconstruction": self.decoder.loss(code, batch.bags, self.fade(progress)).mean(),
            "kl": kl.mean(),
        }
        if s.orthogonality_weight:  # equation 7
            terms["orthogonality"] = s.orthogonality_weight * self.orthogonality_loss()
        if self.sentiment is not None and stage != "autoencoder":  # equation 6
            terms |= sentiment_loss(self.sentiment, opinion, batch.labels, s.sentiment_weight)
            if s.adversary_weight and self.adversary is not None:  # it has to learn by itself
                terms["adversary_probe"] = label_loss(self.adversary(plot.detach()), batch.labels)
            if s.adversary_weight and stage == "adversary":
                # Nothing else would stop a classifier of its own from always guessing evenly.
                guess = (
                    self.adversary(plot, frozen=True) if self.adversary else self.sentiment(plot)
                )
                terms["adversary"] = s.adversary_weight * adversary_loss(guess)
        if self.plot_network is not None:  # equation 9
            parts = self.plot_network.losses(plot, batch, progress)
            terms |= {name: s.plot_weight * term for name, term in parts.items()}
        return terms

    def orthogonality_loss(self) -> Tensor:
        """Equation 7: how far the topic-by-topic Gram matrix is from the identity."""
        topics = self.decoder.topics
        identity = torch.eye(len(topics), device=topics.device)
        return torch.linalg.matrix_norm(topics @ topics.T - identity)

    def stage(self, progress: float) -> str:
        return self.settings.stage(progress)

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        [group] = super().parameter_groups(learning_rate)
        return [group | {"betas": (self.settings.momentum, group["betas"][1])}]

    def word_probabilities(self, bags: Bags) -> Tensor:
        """Equation 2: a log-linear decoder reads both codes: (B, V)."""
        return self.decoder(torch.cat(self.encode(bags)[0], dim=1), self.fade(1.0)).exp()

    def shares(self, bags: Bags) -> Tensor:
        return torch.cat(self.encode(bags)[0], dim=1) / 2

    def class_scores(self, bags: Bags) -> Tensor:
        assert self.sentiment is not None
        (_, opinion), _ = self.encode(bags)
        return self.sentiment(opinion)

    def topic_words(self) -> Tensor:
        return self.decoder.topic_words(self.fade(1.0))


def sentiment_loss(
    classifier: nn.Module, opinion: Tensor, labels: Tensor, weight: float
) -> dict[str, Tensor]:
    """The second half of the paper's equation 6: the opinion code is to tell the label."""
    if weight:
        return {"sentiment": weight * label_loss(classifier(opinion), labels)}
    # Switched off, the classifier still learns to read the code, but no longer shapes it.
    return {"sentiment_probe": label_loss(classifier(opinion.detach()), labels)}


def adversary_loss(guess: Tensor) -> Tensor:
    """The first half of equation 6: the KL from an even guess, of logits (B, C) for plot codes."""
    return -math.log(guess.shape[1]) - guess.log_softmax(dim=1).mean()


class PlotNetwork(Autoencoder):
    """A second VAE over plot summaries, and a classifier that names the plot."""

    def __init__(self, settings: PaperDiatom, background: Tensor) -> None:
        super().__init__(settings, background, settings.n_plot_topics)
        self.classifier = self.classifier_of(settings.n_plot_topics, settings.n_plots_)

    def losses(self, plot: Tensor, batch: Batch, progress: float) -> dict[str, Tensor]:
        """Equation 9. The classifier is unfrozen on the summaries, then on the reviews' `plot`."""
        (summary,), kl = self.encode(batch.plots)  # (P, K)
        bound = self.decoder.loss(summary, batch.plots, self.fade(progress)) + kl
        terms, stage = {"plot_vae": bound @ batch.plot_shares}, self.settings.stage(progress)
        if stage != "autoencoder":
            named = F.cross_entropy(self.classifier(summary), batch.plot_numbers, reduction="none")
            terms["plot_from_summary"] = named @ batch.plot_shares
        if stage == "adversary":
            terms["plot_from_review"] = label_loss(self.classifier(plot), batch.plot_ids)
        return terms
