"""The neural variational document model (Miao, Yu and Blunsom 2016)."""

from dataclasses import dataclass

from torch import Tensor

from diatom.corpus import Corpus
from diatom.models.baselines.vae import Vae, VaeModel


@dataclass(kw_only=True, eq=False)
class Nvdm(VaeModel):
    """The decoder reads the Gaussian code as it is, so a topic is a direction with two ends.

    Its words are those of the positive end, and a text's shares are the softmax of its code. Any
    rotation of the code fits as well as another, so nothing makes one direction a coherent topic.
    """

    version = 2
    # Found by search on dev.
    learning_rate: float = 0.00051
    dropout: float = 0.078

    def _network(self, background: Tensor, corpus: Corpus | None) -> Vae:
        return Vae(self, background)
