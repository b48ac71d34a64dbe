"""Memory management that suits a process which makes and drops megabytes many times a second."""

import asyncio
import ctypes
import gc
import platform

# A batch makes thousands of objects and no cycles, so collecting after every 700 would be wasted work.
_OBJECTS_BETWEEN_COLLECTIONS = 30_000
# That many may never gather, while a few objects in a cycle can hold a whole model.
_COLLECT_EVERY_SECONDS = 30
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_KEPT_FREE_BYTES = 96 * 2**20
_LARGEST_HEAP_BLOCK_BYTES = 32 * 2**20


async def manage_memory() -> None:
    """For a process that has loaded what it keeps for good. Runs until it is cancelled."""
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if platform.libc_ver()[0] == "glibc":
        # By default a batch's buffers go back to the kernel, and faulting them in again costs more than filling them.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_HEAP_BLOCK_BYTES)
        mallopt(_M_TRIM_THRESHOLD, _KEPT_FREE_BYTES)
    while True:
        await asyncio.sleep(_COLLECT_EVERY_SECONDS)
        gc.collect()
