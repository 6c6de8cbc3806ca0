"""Scholar (Card, Tan and Smith 2018): a log-linear topic model that also predicts the label."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from diatom.corpus import Corpus
from diatom.models.baselines.prodlda import ProdLda, ProductOfTopics
from diatom.models.classifying import ClassifyingByOdds
from diatom.models.nn.bags import Bags, sent
from diatom.models.nn.decoder import faded
from diatom.models.nn.layers import Classifier, dropped, label_loss


@dataclass(kw_only=True, eq=False)
class Scholar(ClassifyingByOdds, ProdLda):
    """ProdLDA's prior, topics as deviations from a background, and a classifier on the shares.

    As in the authors' code, the decoder's batch norm fades out over three quarters of training.
    The encoder reads words only, so a prediction needs one pass and not one for each label.
    """

    version = 2
    # Found by search on dev.
    learning_rate: float = 0.0035
    dropout: float = 0.16
    alpha: float = 2.6
    sentiment_weight: float = 3.0

    def _network(self, background: Tensor, corpus: Corpus | None) -> ScholarNetwork:
        return ScholarNetwork(self, background)

    def _batches(self, corpus: Corpus, device: torch.device) -> Callable[[np.ndarray], Any]:
        bags, labels = super()._batches(corpus, device), self._label_ids(corpus)
        return lambda rows: (bags(rows), sent(labels[rows], device))


class ScholarNetwork(ProductOfTopics):
    def __init__(self, settings: Scholar, background: Tensor) -> None:
        super().__init__(settings, background)
        size, n_classes = settings.n_topics, len(settings.classes_)
        self.weight = settings.sentiment_weight
        self.sentiment = Classifier(size, size, n_classes) if n_classes else None

    def activate(self, draw: Tensor) -> Tensor:
        return dropped(draw, self.dropout, self.training).softmax(dim=1)

    def fade(self, progress: float) -> float:
        return faded(progress)

    def losses(self, batch: Any, progress: float) -> dict[str, Tensor]:
        bags, labels = batch
        terms, code = self.bound(bags, progress)
        if self.sentiment is not None:
            terms["sentiment"] = self.weight * label_loss(self.sentiment(code), labels)
        return terms

    def class_scores(self, bags: Bags) -> Tensor:
        assert self.sentiment is not None
        return self.sentiment(self.code(bags))
