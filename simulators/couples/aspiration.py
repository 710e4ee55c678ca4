"""The aspiration threshold rule.

It is the same for both sexes, so the kernel speaks of hosts, the less numerous sex, who keep their
seats, and of guests, who are seated anew in each round.
"""

from typing import Any

import numpy as np

from ...models.compiling import cached
from .stable import inverted
from .streams import fill

NOTHING, ZERO = np.float32(-np.inf), np.float32(0)


def aspiration_threshold(
    hers: np.ndarray,
    his: np.ndarray,
    threshold: float,
    rate: float,
    duration: int,
    rounds: int,
    stream: np.ndarray,
) -> np.ndarray:
    """Each woman's partner, or -1, from [woman, man] matrices of the values that each sees."""
    n_women, n_men = hers.shape
    # In single precision twice as many values stay in the cache, and dates are read at random.
    hers, his = (values.astype(np.float32, copy=False).ravel() for values in (hers, his))
    settings = threshold, rate, duration, rounds, stream
    if n_women <= n_men:
        return _date(hers, his, n_women, n_men, n_men, 1, *settings)
    return inverted(_date(his, hers, n_men, n_women, 1, n_men, *settings), n_women)


@cached(nogil=True, error_model="numpy", fastmath={"contract"})
def _date(
    host_values: np.ndarray,
    guest_values: np.ndarray,
    n_hosts: int,
    n_guests: int,
    host_stride: int,
    guest_stride: int,
    threshold: float,
    rate: float,
    duration: int,
    rounds: int,
    stream: np.ndarray,
) -> np.ndarray:
    """Each step is a short loop with no branch, which the compiler turns into vector code."""
    seats, present, step = n_hosts, n_guests, np.float32(rate)
    hosts, guests = np.arange(seats).astype(np.uint32), np.arange(present).astype(np.uint32)
    # Hosts' state is by seat, and guests' by guest. The last place stands for nobody.
    guest_of = np.full(n_hosts + 1, n_guests, np.uint32)
    seat_of = np.full(n_guests + 1, n_hosts, np.uint32)
    host_aim, guest_aim = _floats(seats, threshold), _floats(present, threshold)
    host_has, guest_has = _floats(seats, -np.inf), _floats(present, -np.inf)
    since, partners = _floats(seats, np.inf), np.full(seats, -1)
    # This round's dates, by seat.
    sees, is_seen = _floats(seats, 0.0), _floats(seats, 0.0)
    date_aim, date_has = _floats(seats, 0.0), _floats(seats, 0.0)
    is_mutual, mutual = np.empty(seats, np.uint32), np.empty(seats + 1, np.uint32)
    words = np.empty(seats // 2 + 1, np.uint64)
    draws, cells = words.view(np.uint32), np.empty(seats, np.uint32)
    for now in range(rounds):
        fill(stream, words, (seats + 1) // 2)
        for k in range(seats):
            other = np.uint64(k + (np.int64(draws[k]) * (present - k) >> 32))
            guests[k], guests[other] = guests[other], guests[k]
        for k in range(seats):
            cells[k] = hosts[k] * host_stride + guests[k] * guest_stride
        for k in range(seats):
            j, cell = guests[k], cells[k]
            sees[k], is_seen[k] = host_values[cell], guest_values[cell]
            date_aim[k], date_has[k] = guest_aim[j], guest_has[j]
        for k in range(seats):
            host_gap, guest_gap = sees[k] - host_aim[k], is_seen[k] - date_aim[k]
            meet = sees[k] > NOTHING
            host_offers = (host_gap > 0) & (sees[k] > host_has[k])
            guest_offers = (guest_gap > 0) & (is_seen[k] > date_has[k])
            # A surprise is an offer from above the threshold, or none from below it.
            host_aim[k] += step * (host_gap if meet & (guest_offers == (host_gap > 0)) else ZERO)
            date_aim[k] += step * (guest_gap if meet & (host_offers == (guest_gap > 0)) else ZERO)
            is_mutual[k] = host_offers & guest_offers
        formed = np.uint64(0)
        for k in range(seats):
            guest_aim[guests[k]], mutual[formed] = date_aim[k], k
            formed += is_mutual[k]
        # All dates of a round are at once, so pairs change only after the last.
        for index in range(formed):
            at = mutual[index]
            j = guests[at]
            seat_of[guest_of[at]], guest_has[guest_of[at]] = n_hosts, NOTHING
            left = seat_of[j]
            guest_of[left], host_has[left], since[left] = n_guests, NOTHING, np.inf
            guest_of[at], seat_of[j], since[at] = j, at, now
            host_has[at], guest_has[j] = sees[at], is_seen[at]
        # A pair that has lasted leaves, and the last host takes the seat.
        while True:
            seat = _position(since, seats, np.float32(now - duration))
            if seat == seats:
                break
            partners[hosts[seat]] = guest_of[seat]
            place = _position(guests, present, guest_of[seat])
            seats, present = seats - 1, present - 1
            guests[place], hosts[seat] = guests[present], hosts[seats]
            host_aim[seat], host_has[seat] = host_aim[seats], host_has[seats]
            guest_of[seat], since[seat] = guest_of[seats], since[seats]
            seat_of[guest_of[seat]] = seat
        if seats == 0:
            break
    for k in range(seats):
        partners[hosts[k]] = guest_of[k] if guest_of[k] < n_guests else -1
    return partners


@cached()
def _floats(count: int, value: float) -> np.ndarray:
    return np.full(count + 1, value, np.float32)


@cached(inline="always")
def _position(items: np.ndarray, count: int, item: Any) -> Any:
    """Where an item is among the first `count`, or else `count`."""
    from_end = np.int32(0)
    for k in range(count):
        from_end = max(from_end, np.int32((items[k] == item) * (count - k)))
    return count - from_end
