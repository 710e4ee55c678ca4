"""What a report calls each column. The DataFrames keep their own names, for use in Python."""

INTERVAL = "95% interval"

# A name that is not here is plain already, or is the user's own.
HEADINGS = {
    # Estimates
    "sd": "uncertainty (SD)",
    "se": "standard error",
    "ess_bulk": "independent draws (ESS)",
    "r_hat": "agreement of chains (R‑hat)",
    "p": "p‑value",
    "p_value": "p‑value",
    "ok": "passed",
    "advice": "what it means",
    # Comparisons
    "elpd": "prediction score (elpd)",
    "elpd_diff": "gap from the best",
    "diff_se": "standard error of the gap",
    "stacking_weight": "share of the best mix of models",
    "log_likelihood": "log‑likelihood",
    "n_parameters": "parameters",
    "aic": "AIC",
    "bic": "BIC",
    "smallest_share": "share in the smallest class",
    "entropy": "how distinct the classes are (0 to 1)",
    "starts_agreeing": "searches that found this fit",
    # Matching
    "half_width": "half‑width",
    "single_females": "single females",
    "single_males": "single males",
    # Screening
    "latent_class": "class",
    "accept_from": "accepted from",
    "accept_to": "accepted up to",
    # Pairing rules
    "best_likely": "best‑likely accuracy",
    "share_paired": "share of people paired",
    "mc_error": "simulation error",
    "fit_p": "fit (p)",
    "paper_rank": "rank by best‑likely accuracy",
}
