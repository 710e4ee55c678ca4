"""The one error type for bad input, and the phrases that its messages share."""

from collections.abc import Hashable, Iterable
from difflib import get_close_matches
from numbers import Integral, Real


class InputError(ValueError):
    """Data, a model or an option that cannot be used. The message names the cause and a remedy."""


def listed(items: Iterable[object], most: int = 8) -> str:
    """Join items as prose, "a, b and c", counting those past `most`."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def suggest(name: object, options: Iterable[object]) -> str:
    """A sentence that offers the option nearest to `name`, or lists them if none is near."""
    known = {str(option).casefold(): str(option) for option in options}
    nearest = get_close_matches(str(name).casefold(), known, n=1)
    if nearest:
        return f"Did you mean {known[nearest[0]]!r}?"
    return f"Choose from {listed(map(repr, known.values()), most=20)}." if known else ""


def check_limit(what: str, size: float, limit: int) -> None:
    """Refuse a job past a stated limit. `what` is a plural noun, such as "latent classes"."""
    if size > limit:
        raise InputError(f"There are {size:,} {what}, and the limit is {limit:,}. Use fewer.")


def check_count(name: str, value: object, least: int = 1) -> None:
    """Refuse an option that is not a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_share(name: str, value: object) -> None:
    """Refuse an option that is not strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must lie between 0 and 1, not {value!r}.")


def check_choice(name: str, value: object, options: Iterable[object]) -> None:
    """Refuse an option that is not one of `options`."""
    options = list(options)
    if not isinstance(value, Hashable) or value not in options:
        raise InputError(f"{name} cannot be {value!r}. {suggest(value, options)}")
