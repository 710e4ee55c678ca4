"""Reports do not depend on the user's matplotlib settings, and leave them as they were."""

import io
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pytest

import matechoice as mc
from matechoice.inference.settings import MOST_VALUES, Sampling

from .results import FOLDER

MINE = {
    "text.usetex": True,
    "font.family": "serif",
    "font.serif": ["Computer Modern Roman"],
    "font.size": 30,
    "text.color": "white",
    "figure.autolayout": True,
    "savefig.transparent": True,
    "savefig.bbox": "tight",
}


def test_reports_in_threads_are_the_same_under_any_settings_and_change_none(tmp_path):
    result = mc.load(FOLDER / "proof_of_concept.nc")

    def page(name):
        return mc.report(result, tmp_path / f"{name}.html", progress=False).read_bytes()

    plain = page("plain")
    with matplotlib.rc_context(MINE), ThreadPoolExecutor(3) as threads:
        before = matplotlib.rcParams.copy(), list(warnings.filters)
        assert set(threads.map(page, "abc")) == {plain}
        assert (matplotlib.rcParams.copy(), warnings.filters) == before


def test_a_plot_is_drawn_and_saved_without_latex():
    with matplotlib.rc_context({"text.usetex": True}):
        figure = mc.plot(mc.load(FOLDER / "screening_estimate.nc"))
        figure.savefig(io.BytesIO(), format="png")
    assert not any(text.get_usetex() for text in figure.findobj(matplotlib.text.Text))


def test_the_limit_on_draws_falls_as_a_model_grows():
    sampling = Sampling(seed=1, draws=20_000).with_defaults()
    sampling.check_size(parameters=100)
    with pytest.raises(mc.InputError, match=r"limit for a model with \d+ parameters"):
        sampling.check_size(parameters=MOST_VALUES // 80_000)
