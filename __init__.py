"""The Bayesian toolkit for learning how mates are chosen.

The public names are listed in `__init__.pyi`. Each is imported on first use, so that importing
the package does not pay for PyMC.
"""

import lazy_loader

from .models.caches import provide_caches

provide_caches()

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
