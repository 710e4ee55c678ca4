"""A file whose formula is now refused opens with the model that was fitted."""

import numpy as np
import pandas as pd
import pytest

import matechoice as mc

QUIET = {"progress": False, "cores": 1}


@pytest.mark.parametrize(
    ("saved", "fitted"),
    [
        ("y ~ a - b", "y ~ a"),
        ("y ~ a / b + I(a > 0 & b)", "y ~ a + a:b + I(a > (0 & b))"),
    ],
)
def test_a_formula_is_loaded_as_it_was_fitted(saved, fitted, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=300), "b": rng.normal(size=300)})
    log = mc.ChoiceLog.from_table(table.assign(y=rng.integers(0, 2, 300)), chooser=None)
    estimate = mc.mle(mc.Screening(fitted), log, **QUIET)
    expected = estimate.predict()
    vars(estimate.model)["stages"] = (saved,)
    loaded = mc.load(estimate.save(tmp_path / "saved.nc"))
    assert loaded.model.stages == (fitted,)
    pd.testing.assert_frame_equal(loaded.predict(), expected)
