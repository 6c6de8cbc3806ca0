"""Models that predict sentiment, as scikit-learn's classifiers do."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from diatom.corpus.targets import known_values
from diatom.errors import DiatomError
from diatom.models.base import Model, Texts
from diatom.models.topic_model import TopicModel

if TYPE_CHECKING:
    from sklearn.utils import Tags


class Classifying(Model):
    """Goes first among the bases of a model that implements `_class_scores`."""

    def decision_function(self, texts: Texts) -> np.ndarray:
        """Texts by `classes_`; the highest score wins. Of two classes, the second one's lead."""
        scores = self._scores_by_class(texts)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def score(self, texts: Texts, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy on the texts that y labels. Without y, a topic model's own `score`."""
        if y is None and isinstance(self, TopicModel):
            return TopicModel.score(self, texts)
        if y is None:
            raise DiatomError("Accuracy needs the true labels, as in score(texts, labels).")
        predicted = self.predict(texts)
        if (known := known_values(y, len(predicted))).empty:
            raise DiatomError("Accuracy needs the true labels, and y has only gaps.")
        if not known.isin(self.classes_).any():
            classes = ", ".join(map(repr, pd.Series(self.classes_).tolist()))
            raise DiatomError(f"y has none of the model's labels, which are {classes}.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[known.index]
        return float(np.average(predicted[known.index] == known.to_numpy(), weights=weights))

    def get_metadata_routing(self) -> Any:
        """With routing switched on, a pipeline must be told that `score` knows of weights."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def __sklearn_tags__(self) -> Tags:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        return replace(tags, estimator_type="classifier", classifier_tags=ClassifierTags())


class ClassifyingByOdds(Classifying):
    """For a model whose `_class_scores` were trained as logits."""

    def predict_proba(self, texts: Texts) -> np.ndarray:
        """Texts by `classes_`: the probability of each label."""
        from scipy.special import softmax

        return softmax(self._scores_by_class(texts), axis=1)
