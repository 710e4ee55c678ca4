"""Rules and samples, in words."""

import numpy as np

from ...data.couples import Couples

NAMES = {
    "random": "random pairing",
    "kalick_hamilton": "Kalick-Hamilton",
    "aspiration_threshold": "aspiration threshold",
    "gale_shapley": "Gale-Shapley",
    "resource_allocation": "resource allocation",
    "bandit_search": "bandit search",
}


def spoken(rule: str, opens: bool = False) -> str:
    """A rule's name in a sentence, or where it `opens` one. A user's own name stays as it is."""
    words = NAMES.get(rule, rule)
    return words[0].upper() + words[1:] if opens and rule in NAMES else words


def amount_of(couples: Couples) -> str:
    """The size of a sample, in a few words."""
    singles = f" and {couples.n_singles:,} singles" if couples.n_singles else ""
    return f"{couples.n_couples:,} couples{singles}"


def sample_record(couples: Couples) -> dict[str, str]:
    """The counts that every report on a sample gives."""
    low, high = couples.questionnaire.scale
    single_women, single_men = (len(s) - couples.n_couples for s in (couples.women, couples.men))
    return {
        "Couples": f"{couples.n_couples:,}",
        "Singles": f"{single_women:,} women and {single_men:,} men"
        if couples.n_singles
        else "none",
        "Traits": f"{', '.join(couples.questionnaire.traits)}, rated from {low:g} to {high:g}",
        "Missing ratings": f"{np.isnan(couples.ratings).mean():.1%}",
    }
