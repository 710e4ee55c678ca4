"""What every specification shares."""

import dataclasses
from typing import Any, ClassVar


@dataclasses.dataclass(frozen=True, repr=False)
class Spec:
    """A frozen description of a model or rule, which holds no data set and no results."""

    family: ClassVar[str]

    def __repr__(self) -> str:
        """The call that makes it, without the options that were left out."""
        given = [
            f"{field.name}={_shown(getattr(self, field.name))}"
            for field in dataclasses.fields(self)
            if field.repr and not _is_default(field, getattr(self, field.name))
        ]
        return f"{type(self).__name__}({', '.join(given)})"


def _is_default(field: dataclasses.Field, value: Any) -> bool:
    factory = field.default_factory
    default = field.default if factory is dataclasses.MISSING else factory()
    return isinstance(value, type(default)) and bool(value == default)


def _shown(value: Any) -> str:
    return getattr(value, "__name__", repr(value)) if callable(value) else repr(value)
