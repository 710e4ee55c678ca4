"""What is assumed: specifications, priors, PyMC graphs and likelihoods."""
