"""The rules in which people go on random dates.

Every kernel gets two [woman, man] matrices: his value to her, and her value to him. Both are
minus infinity for two who may not meet. It returns each woman's partner, or -1.
"""

import numpy as np
from numba import njit

from .streams import below, shuffle, uniform


@njit(cache=True, nogil=True, error_model="numpy")
def kalick_hamilton(
    hers: np.ndarray, his: np.ndarray, choosiness: float, dates: int, stream: np.ndarray
) -> np.ndarray:
    """With no dates, this is random pairing."""
    n_women, n_men = hers.shape
    women, men, partners = np.arange(n_women), np.arange(n_men), np.full(n_women, -1)
    for date in range(dates):
        power = choosiness * (dates - date) / dates
        meetings = _arrange_dates(stream, women, n_women, men, n_men)
        # Backwards, so that whoever fills a leaver's place has had their turn.
        for k in range(meetings - 1, -1, -1):
            i, j = women[k], men[k]
            both = min(max(hers[i, j], 0.0), 10.0) * min(max(his[i, j], 0.0), 10.0) / 100
            if hers[i, j] > -np.inf and uniform(stream) < both**power:
                partners[i] = j
                n_women, n_men = n_women - 1, n_men - 1
                women[k], men[k] = women[n_women], men[n_men]
    # Now anyone will do: each woman in turn takes the first man whom she may meet.
    shuffle(stream, women, n_women, n_women)
    for turn in range(n_women):
        i = women[turn]
        for tried in range(n_men):
            k = tried + below(stream, n_men - tried)
            men[tried], men[k] = men[k], men[tried]
            if hers[i, men[tried]] > -np.inf:
                partners[i] = men[tried]
                n_men -= 1
                men[tried] = men[n_men]
                break
    return partners


@njit(cache=True, nogil=True, error_model="numpy")
def aspiration_threshold(
    hers: np.ndarray,
    his: np.ndarray,
    threshold: float,
    rate: float,
    duration: int,
    rounds: int,
    stream: np.ndarray,
) -> np.ndarray:
    n_women, n_men = hers.shape
    women, men = np.arange(n_women), np.arange(n_men)
    husband, wife, since = np.full(n_women, -1), np.full(n_men, -1), np.full(n_women, -1)
    her_aim, his_aim = np.full(n_women, threshold), np.full(n_men, threshold)
    # The value of the current partner.
    she_has, he_has = np.full(n_women, -np.inf), np.full(n_men, -np.inf)
    mutual = np.full(n_women + 1, -1)
    for now in range(rounds):
        meetings, formed = _arrange_dates(stream, women, n_women, men, n_men), 0
        if meetings == 0:
            break
        for k in range(meetings):
            i, j = np.uint64(women[k]), np.uint64(men[k])
            to_her, to_him = hers[i, j], his[i, j]
            if to_her == -np.inf:
                continue
            her_gap, his_gap = to_her - her_aim[i], to_him - his_aim[j]
            she_offers = (her_gap > 0) & (to_her > she_has[i])
            he_offers = (his_gap > 0) & (to_him > he_has[j])
            # A surprise is an offer from above the threshold, or none from below it.
            her_aim[i] += rate * her_gap * (he_offers == (her_gap > 0))
            his_aim[j] += rate * his_gap * (she_offers == (his_gap > 0))
            mutual[formed] = k
            formed += she_offers & he_offers
        # All dates of a round are at once, so pairs change only after the last.
        for index in range(formed):
            i, j = women[mutual[index]], men[mutual[index]]
            if husband[i] >= 0:
                wife[husband[i]], he_has[husband[i]] = -1, -np.inf
            if wife[j] >= 0:
                husband[wife[j]], she_has[wife[j]], since[wife[j]] = -1, -np.inf, -1
            husband[i], wife[j], since[i] = j, i, now
            she_has[i], he_has[j] = hers[i, j], his[i, j]
        for k in range(n_women - 1 if now >= duration else -1, -1, -1):
            if since[np.uint64(women[k])] == now - duration:
                place = 0
                while men[place] != husband[women[k]]:
                    place += 1
                n_women, n_men = n_women - 1, n_men - 1
                women[k], men[place] = women[n_women], men[n_men]
    return husband


@njit(cache=True)
def _arrange_dates(
    stream: np.ndarray, women: np.ndarray, n_women: int, men: np.ndarray, n_men: int
) -> int:
    """Line up the singles at the front of the two lists at random. Returns the number of dates."""
    if n_women > n_men:
        shuffle(stream, women, n_women, n_men)
        return n_men
    shuffle(stream, men, n_men, n_women)
    return n_women
