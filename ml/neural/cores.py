"""Sharing work among a CPU's cores, where it wastes time that torch splits every operation over all of them."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from typing import TypeVar

import torch
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_LIBRARIES = ThreadpoolController()


@contextmanager
def one_core() -> Iterator[None]:
    """For a long row of tiny operations, as an LSTM's: waking the other threads for each takes longer than the work."""
    torch.get_num_threads()  # a thread's first use of torch would undo the limit
    with _LIBRARIES.limit(limits=1, user_api="openmp"):  # torch's own setting would pass to threads that begin now
        yield


@cache
def _pool(cores: int) -> ThreadPoolExecutor:
    together = threading.Barrier(cores)

    def keep_to_one_core(_: int) -> None:
        torch.get_num_threads()  # a thread takes the process's number at its first use of torch, and never again
        torch.set_num_threads(1)
        together.wait()

    pool = ThreadPoolExecutor(cores)
    list(pool.map(keep_to_one_core, range(cores)))
    torch.set_num_threads(cores)  # for threads to come
    return pool


def spread(work: Callable[[Item], Result], items: Sequence[Item], device: torch.device) -> list[Result]:
    """Map `work` over the items, one core for each. Items left over from full rounds get all cores, one by one."""
    cores = torch.get_num_threads()
    if device.type != "cpu" or not 1 < cores <= len(items):
        return list(map(work, items))
    shared = len(items) - len(items) % cores
    context = copy_context()
    return [*_pool(cores).map(lambda item: context.copy().run(work, item), items[:shared]), *map(work, items[shared:])]
