"""What a failed check means, and what to try."""

from typing import Any

HIDDEN = (
    "The sample may mix subpopulations that mate among themselves, which looks like preference. "
    "To part them, {parting}."
)
RIVALS = (
    "Paired and single individuals differ in a way that this rule does not explain. The other "
    "rules are Matching(), Directional() and FixedOptimum(), the last two with either chooser. If "
    "none fits, the singles may be of another age, place or season: {parting}."
)
SKEW = (
    "The trait is skewed, and the model takes it to be normal. Try its logarithm or, if the sample "
    "may mix subpopulations, {parting}."
)
OPPOSITES = "Partners are less alike than this model allows. Try Matching(disassortative=True)."
ALIKE = (
    "Partners are more alike than this model allows. Try Matching(), with alpha and delta free. If "
    "the sample may mix subpopulations, {parting}."
)
OFFSET = "The model misses how partners differ. Try Matching(), with alpha and delta free."
OUTLIER = (
    "A measurement lies far from the rest. Look for a slip or a missing-value code such as 999, "
    "and see whether the answer holds without it."
)
VARYING = 'The groups differ in preference. Try pooling="partial" or "separate".'
SIZE = (
    "Mating depends on the traits in a way that this rule misses. Compare Matching() with "
    "FixedOptimum(), with either chooser."
)


def advise(text: str, result: Any) -> str:
    """Advice, with a way to part subpopulations that suits a result's model and data."""
    if result.data.groups:
        return text.format(parting="use finer groups")
    more = f"Matching(classes={result.model.classes + 1})"
    return text.format(parting=f"give their labels as group=, or try {more}")
