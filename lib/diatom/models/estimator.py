"""A model's settings, and scikit-learn's conventions for them.

Nothing here inherits from scikit-learn, which takes longer to import than a small fit takes.
"""

from copy import deepcopy
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from diatom.errors import DiatomError, suggest

if TYPE_CHECKING:
    from sklearn.utils import Tags


@dataclass(kw_only=True, eq=False)
class Estimator:
    """A dataclass whose constructor only stores its settings."""

    #: The constructor's name for each setting that is kept under another.
    _parameter_names: ClassVar[dict[str, str]] = {}

    def settings(self) -> dict[str, Any]:
        """The arguments that make this model again, with NumPy's numbers as plain ones."""
        given = {f.name: getattr(self, f.name) for f in fields(self) if f.init}
        return {k: v.item() if isinstance(v, np.generic) else deepcopy(v) for k, v in given.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments as they were given, even where `fit` has tidied one."""
        params, tidied = {}, vars(self).get("_tidied", {})
        for name, setting in self._settings_by_parameter().items():
            value = getattr(self, setting)
            given, tidy = tidied.get(setting, (value, value))
            params[name] = given if value is tidy else value
        return params

    def set_params(self, **params: Any) -> Self:
        """Change settings. They are checked by the next `fit`."""
        known = self._settings_by_parameter()
        for name in sorted(params.keys() - {*known, *known.values()}):
            model = type(self).__name__
            raise DiatomError(f"{model} has no setting {name!r}. {suggest(name, known)}")
        changed = {known.get(name, name): value for name, value in params.items()}
        tidied = vars(self).get("_tidied", {})
        vars(self).update(changed, _tidied={k: v for k, v in tidied.items() if k not in changed})
        return self

    def __sklearn_tags__(self) -> Tags:
        from sklearn.utils import InputTags, Tags, TargetTags

        texts = InputTags(one_d_array=True, two_d_array=False, string=True, allow_nan=True)
        return Tags(estimator_type=None, target_tags=TargetTags(required=False), input_tags=texts)

    def _blank(self) -> Self:
        """An unfitted model with copies of these settings."""
        return type(self)(**type(self)(**self.get_params()).settings())

    def _become(self, fitted: Self) -> None:
        """Take the state and the tidied settings of `fitted`, which `_blank` made."""
        given, settings = self.get_params(), self._settings_by_parameter()
        # A pipeline or a search keeps attributes of its own on a model while it fits it.
        ours = {*dir(type(self)), *(f.name for f in fields(self))}
        theirs = {k: v for k, v in vars(self).items() if k not in ours and not k.endswith("_")}
        self.__dict__ = theirs | vars(fitted)
        self._tidied = {s: (given[name], getattr(self, s)) for name, s in settings.items()}

    def _settings_by_parameter(self) -> dict[str, str]:
        return {self._parameter_names.get(f.name, f.name): f.name for f in fields(self) if f.init}
