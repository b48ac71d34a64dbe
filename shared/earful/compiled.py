"""The one way that kernels are compiled: on first call, then cached on disk."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])

# Reordering sums lets loops vectorise. The flags that assume away NaN and infinity stay off.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """Compile a function over arrays. It releases the GIL and checks no bounds."""
    return cast(Function, numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function))


def inline(function: Function) -> Function:
    """Compile a small function into each kernel that calls it, which spares the counting of array references."""
    return cast(Function, numba.njit(inline="always", fastmath=_FAST_MATH, error_model="numpy")(function))


def lean_kernel(function: Function) -> Function:
    """A kernel that makes no array, and so need not count references to those that it is given."""
    options = {"cache": True, "nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy", "_nrt": False}
    return cast(Function, numba.njit(**options)(function))
