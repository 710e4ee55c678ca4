import numpy as np
import pandas as pd

import matechoice as mc


def test_predictions_for_trials_line_up_with_the_file_as_pandas_reads_it(tmp_path):
    made = mc.simulate_trials(alpha=0.5, gamma=0.7, trials=80, seed=1)
    table = pd.DataFrame({"hers": made.female[:, 0], "his": made.male[:, 0], "mated": made.mated})
    table.loc[3, "hers"] = np.nan
    table.to_csv(tmp_path / "trials.csv", index=False)
    columns = {"female_trait": "hers", "male_trait": "his", "mated": "mated"}
    trials = mc.MatingTrials.from_table(tmp_path / "trials.csv", **columns)
    estimate = mc.mle(mc.Matching(), trials, progress=False)
    alpha, delta, gamma = estimate.estimates[["alpha", "delta", "gamma"]]
    expected = gamma * np.exp(-alpha * (table["hers"] - table["his"] - delta) ** 2)
    for result in (estimate, mc.load(estimate.save(tmp_path / "trials.nc"))):
        np.testing.assert_allclose(table.assign(p=result.predict()["probability"])["p"], expected)
