"""What people read: the answer comes first, and no label covers another."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import gpu_discrim as gd
from gpu_discrim.report import page
from gpu_discrim.utils.wording import score_text


def table(n_features, n_classes=2):
    y = np.arange(300) % n_classes
    X = np.random.default_rng(0).standard_normal((300, n_features))
    X[:, :3] += 1.5 * np.cos(np.outer(y, [1, 2, 3]) + np.array([0, 0, 1]))
    names = [f"a rather long name of marker {number}" for number in range(n_features)]
    return pd.DataFrame(X, columns=names), np.array([f"class number {code}" for code in y])


def test_the_answer_for_130_features_fits_on_a_screen():
    result = gd.search(*table(130), criterion="bic", strategy="beam", effort=0.01)
    lines = str(result).splitlines()
    assert lines[0].startswith("Best subset")
    assert any(line.startswith("(constant)") for line in lines[:12])
    assert len(lines) < 45 < 130 < len(result.to_text(full=True).splitlines())
    assert "to_text(full=True) adds: the best subset of every size" in lines[-1]
    assert "<details><summary>The best subset of every size" in result._repr_html_()


def test_an_included_feature_has_no_inclusion_probability_to_show():
    result = gd.search(*table(5), criterion="bic", average=True, include=[4])
    listed = str(result).partition("Inclusion probabilities")[2].partition("Averaged rule")[0]
    assert ("marker 0" in listed, "marker 4" in listed) == (True, False)


def test_scores_have_four_significant_digits():
    scores = (758.01, 0.000123456, -12345.6, 999.99, np.inf)
    assert list(map(score_text, scores)) == ["758.0", "0.0001235", "-12,350", "1,000", "inf"]


def test_no_labels_collide():
    found = gd.assess(*table(130, 6), criterion="bic", strategy="beam", effort=0.01, cv=2, top=1)
    for draw in page._drawings(found):
        figure = Figure((6, 4.4), layout="constrained")
        ax = draw(figure.add_subplot())
        figure.set_figheight(max(4.4, 1 + len(ax.get_yticks()) / 6))
        figure.draw_without_rendering()
        parts = [ax.title, ax.xaxis.label, ax.yaxis.label, ax.get_legend()]
        for axis in (ax.xaxis, ax.yaxis):
            low, high = sorted(axis.get_view_interval())
            parts += [own.label1 for own in axis.get_major_ticks() if low <= own.get_loc() <= high]
        boxes = [box for part in parts if part and (box := part.get_window_extent()).width > 1]
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2)), ax.get_title()
        assert min(box.x0 for box in boxes) == pytest.approx(5, abs=6)
        assert max(box.x1 for box in boxes) <= figure.bbox.x1
