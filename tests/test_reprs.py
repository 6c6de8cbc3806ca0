"""The check that conftest.py applies to every report detects a repr."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from markupsafe import Markup

from diatom.experiments.paired import Difference
from diatom.report import pages


@pytest.mark.parametrize(
    "value", [Difference(0.1, 2), np.float64(1), Path("a"), object(), {"a": 1}, pd.Series([1])]
)
def test_page_with_a_repr_fails(value, tmp_path):
    page = pages.Page("sums", {}, 0, findings=[Markup("<p>It is {}.</p>").format(repr(value))])
    with pytest.raises(AssertionError, match="sums"):
        pages.write([page], tmp_path, "Sums", "")
