"""The figure of the models' scores."""

from itertools import combinations

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from diatom.experiments import catalog
from diatom.report import reproduce_figures, style

SCORES = ["npmi_held_out", "c_v", "uniqueness", "accuracy", "leak"]


@pytest.mark.parametrize("score_count", [1, 4, 5])
def test_tick_labels_do_not_overlap(score_count):
    names = [*catalog.MODELS] * 2
    values = np.random.default_rng(0).uniform(-0.0162, -0.0138, (len(names), len(SCORES)))
    fits = pd.DataFrame(values, columns=SCORES).assign(model=names)
    with mpl.rc_context():
        style.apply()
        figure = reproduce_figures.dots(fits, SCORES[:score_count])
        figure.draw_without_rendering()
    boxes = [
        label.get_window_extent()
        for axis in figure.axes
        for label in axis.get_xticklabels()
        if axis.get_xlim()[0] <= label.get_position()[0] <= axis.get_xlim()[1]
    ]
    assert len(figure.axes) == score_count
    assert len(boxes) >= 2 * score_count
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    plt.close(figure)
