"""Torch on the CPU, a core to a thread.

Torch rounds differently when it splits an operation between cores, and small networks gain little from that. Running
whole items side by side is quicker, and gives the same bytes on any number of cores.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

import torch

MAX_THREADS = 8  # more would wait for Python's lock

Item = TypeVar("Item")
Result = TypeVar("Result")


def side_by_side(function: Callable[[Item], Result], items: Iterable[Item], ahead: int = 0) -> Iterator[Result]:
    """`map` on the cores that torch may use. It takes two items a thread before they are needed, and `ahead` more."""
    threads = min(torch.get_num_threads(), MAX_THREADS)
    pool = ThreadPoolExecutor(threads, initializer=_keep_to_one_core)
    submitted = (pool.submit(function, item) for item in items)
    try:
        waiting: deque[Future[Result]] = deque(islice(submitted, 2 * threads + ahead))
        while waiting:
            yield waiting.popleft().result()
            waiting += islice(submitted, 1)
    finally:
        pool.shutdown(cancel_futures=True)


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


@contextmanager
def one_core() -> Iterator[None]:
    before = _keep_to_one_core()
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _keep_to_one_core() -> int:
    before = torch.get_num_threads()  # a thread's first call sets its count, and would undo ours
    torch.set_num_threads(1)
    return before
