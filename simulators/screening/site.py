"""A simulated dating site, like that of Bruch, Feinberg and Lee (2016)."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...data.arguments import checked
from ...data.errors import check_count, check_limit
from ...data.screening import ChoiceLog
from ...models.screening import Screening
from ...models.screening.attributes import ramps
from ...models.screening.spec import MOST_CLASSES

MOST_ROWS = 50_000_000
STAGES = ("browse", "write")
# Each attribute's SD on the site, and whether its values are whole numbers.
ATTRIBUTES = {"age_gap": (0.19, False), "bmi_gap": (0.19, False), "height_gap": (3.9, True)}
# Each category's levels, the first of which is the reference, and their shares.
CATEGORIES = {
    "photo": {"no": 0.2, "yes": 0.8},
    "smokes": {"no": 0.72, "sometimes": 0.16, "yes": 0.12},
    "education": {"bachelor": 0.38, "college": 0.2, "doctor": 0.1, "master": 0.2, "school": 0.12},
    "marital": {"divorced": 0.3, "never": 0.5, "separated": 0.1, "widowed": 0.1},
    "children": {"away": 0.2, "home": 0.2, "none": 0.6},
    "religion": {"christian": 0.45, "jewish": 0.2, "other": 0.12, "secular": 0.23},
}
# The shapes of the paper's Figure 2: knots in SDs from the mean, and slopes in logits per SD.
SHAPES = {
    "linear": ((-0.5, 0.5), (0.5, 0.5, 0.5)),
    "nonlinear": ((-0.5, 0.6), (0.8, 0.0, -0.8)),
    "deal breaker": ((-1.3, -0.6), (0.0, 5 / 0.7, 0.0)),
    "deal maker": ((0.8, 1.4), (0.0, 5 / 0.6, 0.0)),
}


def site_model(classes: int = 5) -> Screening:
    """The model that makes the site's choices."""
    terms = " + ".join([*(f"spline({name})" for name in ATTRIBUTES), *CATEGORIES])
    return Screening(*(f"{stage} ~ {terms}" for stage in STAGES), classes=classes)


def site_rules(
    classes: int = 5, seed: int | None = None
) -> tuple[dict[str, np.ndarray], pd.Series]:
    """The true parameters of `simulate_site` with this seed, and the shape of each curve."""
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(0,)))
    shares = np.sort(rng.dirichlet(np.full(classes, 12.0)))[::-1]
    rules: dict[str, list[float]] = {"share": list(shares)}
    shapes = {}

    def add(name: str, value: float) -> None:
        rules.setdefault(name, []).append(value)

    for k in range(classes):
        for stage in STAGES:
            level = rng.normal(-2.4, 0.3)
            for name, (sd, is_whole) in ATTRIBUTES.items():
                # Age is the great screen, at browsing. Writing is more compensatory.
                screens = stage == "browse" and name == "age_gap"
                gentle = ["linear", "nonlinear"][rng.integers(2)]
                shape = ["deal breaker", "deal maker"][k % 3 == 2] if screens else gentle
                knots, slopes = map(np.array, SHAPES[shape])
                knots = knots + rng.uniform(-0.2, 0.2)
                slopes = slopes * (rng.choice([-1, 1]) if shape == "linear" else 1)
                if (k % 2 if screens else rng.random() < 0.5) and shape != "linear":
                    knots, slopes = -knots[::-1], -slopes[::-1]
                knots, slopes = knots * sd + 5.0 * is_whole, slopes / sd
                level -= (ramps(np.array([5.0 * is_whole]), knots) @ slopes)[0]
                level -= 1.2 * (shape == "deal maker")
                for part, values in (("slope", slopes), ("knot", knots)):
                    for n, value in enumerate(values, 1):
                        add(f"{stage}.{name}.{part}{n}", value)
                shapes[k + 1, stage, name] = shape
            for name, levels in CATEGORIES.items():
                for label in list(levels)[1:]:
                    is_photo = name == "photo" and stage == "browse"
                    effect = rng.normal(3.5 if is_photo and k % 2 == 0 else 0.0, 0.3)
                    add(f"{stage}.{name}[{label}]", effect)
                    level -= effect * (1 if is_photo else levels[label])
            add(f"{stage}.intercept", level + 0.6 * (stage == "browse"))
    kinds = pd.Series(shapes).rename_axis(["latent_class", "stage", "attribute"])
    return {name: np.array(values) for name, values in rules.items()}, kinds


@checked
def simulate_site(
    choosers: int = 1159,
    rows: int = 742_250,
    classes: int = 5,
    *,
    chooser_sd: float = 0.0,
    seed: int | None = None,
) -> ChoiceLog:
    """Simulate women who browse men's profiles, and write to a few. Their activity is very unequal.

    The log has the columns `chooser`, `age` (hers), `true_class`, `browse` and `write`; `age_gap`
    and `bmi_gap`, the logs of his value over hers; `height_gap`, in whole inches; and his `photo`,
    `smokes`, `education`, `marital`, `children` and `religion`. Each class screens on age.

    Args:
        choosers: The number of women. The default sizes are the paper's.
        rows: The number of profiles shown to them, in all.
        classes: The number of latent classes.
        chooser_sd: The SD of each chooser's own intercept at each stage, in logits.
        seed: Sets both the classes' rules and the choices.
    """
    check_count("choosers", choosers)
    check_count("rows", rows, least=choosers)
    check_count("classes", classes)
    check_limit("rows to simulate", rows, MOST_ROWS)
    check_limit("latent classes", classes, MOST_CLASSES)
    if seed is not None:
        check_count("seed", seed, least=0)
    rules = site_rules(classes, seed)[0]
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(1,)))
    activity = rng.lognormal(0, 1, choosers)
    counts = 1 + rng.multinomial(rows - choosers, activity / activity.sum())
    chooser = np.repeat(np.arange(choosers), counts)
    own = rng.choice(classes, choosers, p=rules["share"])
    age = np.round(np.exp(rng.normal(3.5 + 0.05 * (own % 3), 0.15))).clip(18)[chooser]
    her_bmi, her_height = rng.normal(0, 0.11, choosers), rng.normal(0, 2.5, choosers)
    columns: dict = {
        "chooser": pd.Categorical(chooser + 1),
        "age": age,
        "true_class": own[chooser] + 1.0,
        "age_gap": np.log(np.round(age * np.exp(rng.normal(0, 0.19, rows))) / age),
        "bmi_gap": rng.normal(0, 0.155, rows) - her_bmi[chooser],
        "height_gap": np.round(rng.normal(5, 3, rows) - her_height[chooser]) + 0.0,
    }
    for name, levels in CATEGORIES.items():
        codes = rng.choice(len(levels), rows, p=list(levels.values()))
        columns[name] = pd.Categorical.from_codes(codes, pd.Index(list(levels)))
    reached = np.ones(rows, dtype=bool)
    for stage in STAGES:
        logits = rng.normal(0, chooser_sd, choosers)[chooser]
        for k in range(classes):
            at = np.flatnonzero(reached & (own[chooser] == k))
            logits[at] += _logits(columns, at, stage, {key: v[k] for key, v in rules.items()})
        reached = reached & (rng.logistic(size=rows) < logits)
        columns[stage] = reached.astype(float)
    return ChoiceLog(pd.DataFrame(columns, copy=False), "chooser")


def _logits(columns: dict, at: np.ndarray, stage: str, rule: Mapping[str, float]) -> np.ndarray:
    logits = np.full(len(at), rule[f"{stage}.intercept"])
    for name in ATTRIBUTES:
        knots = np.array([rule[f"{stage}.{name}.knot{n}"] for n in (1, 2)])
        logits += ramps(columns[name][at], knots) @ [
            rule[f"{stage}.{name}.slope{n}"] for n in (1, 2, 3)
        ]
    for name, levels in CATEGORIES.items():
        effects = np.array([rule.get(f"{stage}.{name}[{label}]", 0.0) for label in levels])
        logits += effects[columns[name].codes[at]]
    return logits
