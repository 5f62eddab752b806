"""Control of the BLAS thread pool."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

lazy import threadpoolctl


@cache
def _get_controller() -> threadpoolctl.ThreadpoolController:
    """Return the controller of the loaded libraries; finding them takes a millisecond."""
    return threadpoolctl.ThreadpoolController()


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Run on one BLAS thread, since waking the pool costs more than a small product takes."""
    with _get_controller().limit(limits=1, user_api="blas"):
        yield
