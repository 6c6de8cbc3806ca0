"""The coherence-aware neural topic model, NTM-R (Ding, Nallapati and Xiang 2018)."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from diatom.corpus import Corpus
from diatom.models import embedding
from diatom.models.baselines.vae import Vae, VaeModel
from diatom.models.nn.bags import Bags


@dataclass(kw_only=True, eq=False)
class Ntm(VaeModel):
    """NVDM with a rectified code, rewarded for topics whose words have similar vectors.

    encoder: the sentence-transformers model that gives the words' vectors. Only `fit` needs it.
    """

    version = 2
    # Found by search on dev.
    learning_rate: float = 0.0012
    dropout: float = 0.0076
    coherence_weight: float = 0.17
    encoder: str = embedding.DEFAULT_MODEL

    def _network(self, background: Tensor, corpus: Corpus | None) -> Vae:
        vectors = torch.zeros(len(background), 0)
        if corpus is not None and self.coherence_weight:
            vectors = torch.from_numpy(embedding.embed(self.vocabulary_, self.encoder))
        return NtmNetwork(self, background, vectors)


class NtmNetwork(Vae):
    vectors: Tensor

    def __init__(self, settings: Ntm, background: Tensor, vectors: Tensor) -> None:
        super().__init__(settings, background)
        self.weight = settings.coherence_weight
        # All of a sentence encoder's word vectors share one direction, which says nothing.
        centred = F.normalize(vectors - vectors.mean(dim=0), dim=1)
        self.register_buffer("vectors", centred, persistent=False)

    def activate(self, draw: Tensor) -> Tensor:
        return draw.relu()

    def losses(self, batch: Bags, progress: float) -> dict[str, Tensor]:
        # The paper sums each word's weight times its cosine with the topic's weighted mean
        # vector, which comes to the length of that vector.
        centres = F.normalize(self.decoder.topics, dim=1) @ self.vectors  # (K, D)
        coherence = -self.weight * centres.norm(dim=1).sum()
        return super().losses(batch, progress) | {"coherence": coherence}

    def shares(self, bags: Bags) -> Tensor:
        return F.normalize(self.code(bags) + 1e-6, p=1, dim=1)
