"""Boards solve many small systems, which gain nothing from more threads.

On a busy machine the threads of the linear algebra library wait on each other instead, and a fit
takes many times as long.
"""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


def one_thread() -> AbstractContextManager[object]:
    return _controller().limit(limits=1, user_api="blas")
