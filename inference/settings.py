"""The options that every long or random job takes."""

import secrets
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from ..data.errors import InputError, check_count, check_share

# 400 MB, of which sampling and summarizing hold a few copies.
MOST_VALUES = 50_000_000
# What a sampler records at each draw beside the parameters, warm-up included.
SAMPLER_VALUES = 50


@dataclass(frozen=True)
class Run:
    """A seed, a number of cores, and whether to show progress."""

    seed: int
    cores: int = 1
    progress: bool = False

    @staticmethod
    def of(seed: int | None = None, cores: int | None = None, progress: bool = True) -> "Run":
        """Check a user's options. With no seed, a fresh one is drawn, and results record it."""
        seed = secrets.randbits(32) if seed is None else seed
        cores = cpu_count() if cores is None else cores
        check_count("seed", seed, least=0)
        check_count("cores", cores)
        return Run(int(seed), int(cores), bool(progress))

    def limited(self) -> AbstractContextManager[Any]:
        """Hold NumPy's own threads to the cores of this run."""
        return nullcontext() if self.cores >= cpu_count() else threadpool_limits(self.cores)

    def rng(self, *stream: int) -> np.random.Generator:
        """A generator from the seed. Different streams are independent."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=stream))


@dataclass(frozen=True)
class Sampling(Run):
    """The options of `sample`. Those that the user left out are None until `with_defaults`."""

    draws: Any = None
    tune: Any = None
    chains: Any = None
    target_accept: Any = None

    def __post_init__(self) -> None:
        for name, least in (("draws", 4), ("tune", 1), ("chains", 1)):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least)
        if self.target_accept is not None:
            check_share("target_accept", self.target_accept)
        self.check_size(parameters=0)

    def check_size(self, parameters: int) -> None:
        """Refuse draws that would not fit in memory, given the values that each one keeps."""
        total = (int(self.draws or 0) + int(self.tune or 0)) * int(self.chains or 4)
        most = MOST_VALUES // (parameters + SAMPLER_VALUES)
        if total > most:
            model = f" for a model with {parameters:,} parameters" if parameters else ""
            raise InputError(
                f"There are {total:,} draws over all chains, warm-up included, and the "
                f"limit{model} is {most:,}. Lower draws=, tune= or chains=."
            )

    def with_defaults(
        self, draws: int = 1000, tune: int = 500, chains: int = 4, target_accept: float = 0.9
    ) -> "Sampling":
        """Fill in a family's defaults for what the user left out."""
        return replace(
            self,
            draws=self.draws or draws,
            tune=self.tune or tune,
            chains=self.chains or chains,
            target_accept=self.target_accept or target_accept,
        )
