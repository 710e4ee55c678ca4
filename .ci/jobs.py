"""Reads each kind of table, and runs, saves, loads and reports one small job of each family."""

import pandas as pd
import pyreadstat

import matechoice as mc

RUN = {"seed": 1, "cores": 1, "progress": False}
SHORT = {"draws": 50, "tune": 50, "chains": 2, **RUN}

survey = mc.simulate_survey(30, seed=1)
survey.to_csv("survey.csv", index=False)
survey.to_excel("survey.xlsx", index=False)
survey.to_parquet("survey.parquet")
survey.to_stata("survey.dta", write_index=False)
pyreadstat.write_sav(survey, "survey.sav")
couples, *others = (
    mc.Couples.from_long(f"survey.{kind}", couple="couple", sex="sex", scale=(0, 10))
    for kind in ("csv", "xlsx", "parquet", "dta", "sav")
)
assert all(other.rows == couples.rows for other in others)

pairs = mc.simulate_pairs(alpha=0.5, pairs=50, singles=50, seed=1)
log = mc.simulate_site(30, 1500, classes=1, seed=1)
quality = mc.RelationshipQuality("satisfaction ~ restored", mc.GaleShapley())
rules = ["random", "gale_shapley"]
jobs = {
    "matching": lambda: mc.sample(mc.Matching(), pairs, **SHORT),
    "screening": lambda: mc.sample(mc.Screening("browse ~ spline(age_gap)"), log, **SHORT),
    "quality": lambda: mc.sample(quality, couples, **SHORT),
    "rules": lambda: mc.compare_rules(couples, rules, simulations=200, **RUN),
}
for name, job in jobs.items():
    result = job()
    loaded = mc.load(result.save(f"{name}.nc"))
    pd.testing.assert_frame_equal(loaded.summary(), result.summary())
    if isinstance(loaded, mc.Fit):
        assert mc.compare({name: loaded}, progress=False)["elpd"].notna().all()
    print(mc.report(loaded, f"{name}.html", progress=False), flush=True)
