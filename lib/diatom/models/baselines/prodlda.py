"""ProdLDA (Srivastava and Sutton 2017): a product of topics, under a Dirichlet prior."""

import math
from dataclasses import dataclass

from torch import Tensor

from diatom.corpus import Corpus
from diatom.errors import DiatomError
from diatom.models.baselines.vae import Vae, VaeModel
from diatom.models.nn.layers import dropped, gaussian_kl


@dataclass(kw_only=True, eq=False)
class ProdLda(VaeModel):
    """alpha: the symmetric Dirichlet prior, which a Gaussian in the softmax basis stands in for."""

    version = 2
    # Found by search on dev.
    learning_rate: float = 0.00079
    dropout: float = 0.0057
    alpha: float = 3.2

    def _network(self, background: Tensor, corpus: Corpus | None) -> Vae:
        return ProductOfTopics(self, background)


class ProductOfTopics(Vae):
    def __init__(self, settings: ProdLda, background: Tensor) -> None:
        super().__init__(settings, background)
        if settings.n_topics < 2 or settings.alpha <= 0:
            raise DiatomError("A Dirichlet prior needs n_topics of 2 or more, and alpha above 0.")
        self.prior_variance = (1 - 1 / settings.n_topics) / settings.alpha  # Laplace approximation

    def activate(self, draw: Tensor) -> Tensor:
        return dropped(draw.softmax(dim=1), self.dropout, self.training)

    def kl(self, mean: Tensor, log_variance: Tensor) -> Tensor:
        variance = self.prior_variance
        return gaussian_kl(mean / math.sqrt(variance), log_variance - math.log(variance))

    def fade(self, progress: float) -> float:
        return 0.0
