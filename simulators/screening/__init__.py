"""Simulated choices: under any rules, and on a dating site like the paper's."""

from .rules import FittedScreen, Rules
from .site import simulate_site, site_model, site_rules

__all__ = ["FittedScreen", "Rules", "simulate_site", "site_model", "site_rules"]
