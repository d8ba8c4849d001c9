"""Pictures of spectra, and a search of one from the command line."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import gpu_discrim as gd
from gpu_discrim.data.spectrum import Spectrum

from .tables import correlated, spectra
from .test_cli import invoke
from .test_instrument_noise import PLAIN


def spectra_frame():
    X, y = spectra(15, 30, 20, 0.05)
    return pd.DataFrame(X, columns=[f"nm{1176 - 4 * band}" for band in range(20)]), y


def test_the_picture_shows_the_mean_spectra_and_the_chosen_bands():
    frame, y = spectra_frame()
    options = {"exclude": "1100:1110", "include": "nm1140", "max_size": 2, **PLAIN}
    result = gd.search(frame.assign(age=frame["nm1120"] ** 2), y, **options)
    ax = gd.plots.spectra(result, Figure().add_subplot())
    means = frame.groupby(y).mean().to_numpy()[:, ::-1]
    for line, expected in zip(ax.lines[:2], means, strict=True):
        assert_array_equal(line.get_xdata(), np.arange(1100, 1180, 4))
        assert_allclose(line.get_ydata(), [np.nan] * 3 + list(expected[3:]))
    marked = {f"nm{line.get_xdata()[0]:g}" for line in ax.lines[2:]}
    assert marked == set(result.best.features) - {"age"}
    assert ax.xaxis_inverted()
    result = gd.regress(frame, target := frame["nm1100"] ** 3, **options)
    ax = gd.plots.spectra(result, Figure().add_subplot(), centred=True)
    highest = frame["nm1176"][target.nlargest(10).index].mean()
    assert ax.lines[2].get_ydata()[-1] == pytest.approx(highest - frame["nm1176"].mean())


def test_only_smooth_numbered_columns_are_taken_for_a_spectrum():
    frame, y = spectra_frame()
    named = frame.set_axis(list("abcdefghijklmnopqrst"), axis=1)
    for X, expected in ((frame, True), (named, False), (correlated(1, 30, 20)[0], False)):
        assert Spectrum.of(gd.plan(X, y, **PLAIN).problem.prepared).is_smooth is expected


def test_the_commands_take_noise_ranges_and_patterns(tmp_path):
    frame, y = spectra_frame()
    table, model, page = (tmp_path / name for name in ("t.csv", "m.json", "r.html"))
    frame.assign(lot1="007", y=y).to_csv(table, index=False)
    common = ["search", table, "--label", "y", "--criterion", "wilks", "--max-size", 2, "--json"]
    common += ["--backend", "numpy", "--exclude", "nm1100:nm1104,nm117*,lot?"]
    printed = invoke(*common, "--noise", "nm115*=0.2,0.1", "--save", model, "--report", page)
    options = {"criterion": "wilks", "max_size": 2, "backend": "numpy"}
    noise = [0.2 if name.startswith("nm115") else 0.1 for name in frame]
    expected = gd.search(frame, y, exclude=[0, 1, 18, 19], noise=noise, **options)
    assert json.loads(printed.stdout)["best"]["score"] == pytest.approx(expected.best.score)
    assert 'alt="Mean spectra"' in page.read_text("utf-8")
    assert "decimals with a point" in invoke(*common, "--noise", "0,001").stderr
    kept = json.loads(
        invoke("predict", model, table, "--keep=lot*", "--keep=1100:1104", "--json").stdout
    )
    assert kept["lot1"][0] == "007"
    assert {"nm1100", "nm1104"} < set(kept)
