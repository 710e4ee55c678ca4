"""Which pairing rule restores a survey's couples, and are the restored ones happier?

The survey is simulated, so the answer is known: resource allocation paired these people.
"""

import matechoice as mc

survey = mc.simulate_survey(couples=250, seed=1)
couples = mc.Couples.from_long(survey, couple="couple", sex="sex", person="person", scale=(0, 10))
print(couples)

rules = {
    "random": mc.RandomPairing(),
    "aspiration_threshold": mc.AspirationThreshold(),
    "gale_shapley": mc.GaleShapley(),
    "resource_allocation": mc.ResourceAllocation(),
    "allocation with deal-breakers": mc.ResourceAllocation(
        screen=mc.DealBreakers(within={"religiosity": 2})
    ),
}
accuracy = mc.restore_couples(couples, rules, seed=1)
quality = mc.compare_quality(couples, "satisfaction", rules, controls="fulfilment", seed=1)

print(accuracy, quality, "With the partner's fit to the ideal held constant:", sep="\n\n")
print(quality.controlled.round(2))
print(f"\n{mc.conclude(quality)}")
report = mc.report({"accuracy": accuracy, "quality": quality}, "couples.html")
print(f"\nReport: {report.resolve()}")
