"""Whom do women on a simulated dating site browse, and to whom do they write?"""

import matechoice as mc

log = mc.simulate_site(choosers=120, rows=15_000, classes=2, seed=1)
print(log)

stages = [
    "browse ~ spline(age_gap) + spline(bmi_gap) + spline(height_gap) + photo",
    "write ~ age_gap + spline(bmi_gap, knots=1) + height_gap",
]
models = {
    "one rule": mc.Screening(*stages),
    "one rule, own pickiness": mc.Screening(*stages, chooser_intercepts=True),
    "two rules": mc.Screening(*stages, classes=2),
}
estimates = {name: mc.mle(model, log) for name, model in models.items()}
print("\nTwo rules explain the choices far better than differences in pickiness do.\n")
print(mc.compare(estimates)[["log_likelihood", "n_parameters", "bic"]].round(1))

fit = mc.sample(models["two rules"], log, seed=1)
rules = mc.deal_breakers(fit)
print("\nEach class screens on age, at opposite ends.\n")
print(rules[rules["probability"] > 0.5].round(2).to_string(index=False))
results = {"posterior": fit} | estimates
print(f"\n{mc.conclude(results)}")
print(f"\nReport: {mc.report(results, 'site.html').resolve()}")
