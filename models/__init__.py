"""What is assumed: specifications, priors, PyMC graphs and likelihoods."""

import warnings

# With PyMC 5, importing it prints a notice about ArviZ's plans that no user of ours can act on.
warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing a major refactor", FutureWarning)
