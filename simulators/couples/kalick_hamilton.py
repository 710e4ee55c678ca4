"""The Kalick-Hamilton rule, and random pairing."""

import numpy as np

from ...models.compiling import cached
from .streams import below, shuffle, uniform


@cached(nogil=True, error_model="numpy")
def kalick_hamilton(
    hers: np.ndarray, his: np.ndarray, choosiness: float, dates: int, stream: np.ndarray
) -> np.ndarray:
    """Each woman's partner, or -1, from [woman, man] matrices of the values that each sees.

    With no dates, this is random pairing.
    """
    n_women, n_men = hers.shape
    women, men, partners = np.arange(n_women), np.arange(n_men), np.full(n_women, -1)
    for date in range(dates):
        power = choosiness * (dates - date) / dates
        meetings = min(n_women, n_men)
        shuffle(stream, women if n_women > n_men else men, max(n_women, n_men), meetings)
        # Backwards, so that whoever fills a leaver's place has had their turn.
        for k in range(meetings - 1, -1, -1):
            i, j = women[k], men[k]
            both = min(max(hers[i, j], 0.0), 10.0) * min(max(his[i, j], 0.0), 10.0) / 100
            if hers[i, j] > -np.inf and uniform(stream) < np.float32(both) ** np.float32(power):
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
