"""Deep clustering with self-supervision using pairwise similarities."""

from typing import TYPE_CHECKING, Any

from dcss.errors import InputError

if TYPE_CHECKING:
    from dcss.estimator import DCSS, load, refine

__version__ = "0.1.0"
__all__ = ["DCSS", "InputError", "load", "refine"]


def __getattr__(name: str) -> Any:
    # Deferred, so that the command line starts without torch and scikit-learn.
    if name in __all__:
        from dcss import estimator

        return getattr(estimator, name)
    raise AttributeError(f"module 'dcss' has no attribute {name!r}")
