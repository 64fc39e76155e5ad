"""Where jobs run. Both kinds have the `concurrent.futures` interface."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from tw_envs.common.extras import require


class LocalProcesses(ThreadPoolExecutor):
    """A process for each job, so that one that crashes takes no other with it."""

    def __init__(self, workers: int) -> None:
        super().__init__(workers)
        self._context: Any = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
        self._context.set_forkserver_preload(["torch._dynamo", f"{__package__}.work"])  # optimisers import dynamo

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        def in_a_process() -> Any:
            with ProcessPoolExecutor(1, self._context, _die_with_parent) as process:
                return process.submit(fn, *args, **kwargs).result()

        return super().submit(in_a_process)


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None

    def watch() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def open_executor(workers: int, scheduler: str | None) -> Iterator[tuple[Executor, int]]:
    """The executor, and how many jobs it runs at once."""
    if scheduler is None:
        executor = LocalProcesses(workers)
        try:
            yield executor, workers
        finally:
            executor.shutdown(cancel_futures=True)
        return
    distributed = require("distributed", "dask")
    with ExitStack() as stack:
        client = _open_client(distributed, scheduler) or stack.enter_context(distributed.Client(scheduler, timeout=15))
        yield client.get_executor(pure=False), max(1, len(client.nthreads()))


def _open_client(distributed: Any, scheduler: str) -> Any:
    """The caller's own client of this scheduler, if there is one: it holds the keys of a cluster that uses TLS."""
    with suppress(ValueError):
        if (client := distributed.default_client()).scheduler.address == scheduler:
            return client
    return None
