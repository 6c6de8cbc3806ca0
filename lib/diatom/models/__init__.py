"""The models. Each is a dataclass of settings with `fit`; `load` opens any of them."""

from diatom.models.base import Model, load
from diatom.models.kinds import register
from diatom.models.state import learnt
from diatom.models.topic_model import TopicModel

__all__ = ["Model", "TopicModel", "learnt", "load", "register"]
