"""The error of a model that is not fitted. It is loaded when raised, since scikit-learn is slow."""

from sklearn import exceptions

from diatom.errors import DiatomError


class NotFittedError(DiatomError, exceptions.NotFittedError):
    """A model was asked for a result before `fit`. It is an AttributeError too."""
