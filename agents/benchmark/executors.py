"""Where jobs run. Both kinds have the `concurrent.futures` interface."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from tw_envs.common.extras import require

_cancelled: Any = None  # in a job's own process: the event by which its executor stops it


class LocalProcesses(ThreadPoolExecutor):
    """A process for each job, so that one that crashes takes no other with it."""

    def __init__(self, workers: int) -> None:
        super().__init__(workers)
        self._context: Any = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
        self._context.set_forkserver_preload(["torch._dynamo", f"{__package__}.work"])  # optimisers import dynamo
        self._cancelled = self._context.Event()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        def in_a_process() -> Any:
            with ProcessPoolExecutor(1, self._context, _follow_parent, (self._cancelled,)) as process:
                return process.submit(fn, *args, **kwargs).result()

        return super().submit(in_a_process)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        if cancel_futures:
            self._cancelled.set()
        super().shutdown(wait, cancel_futures=cancel_futures)


def is_cancelled() -> bool:
    """Whether the job that asks is no longer wanted. Neither kind of executor can interrupt one, so it has to ask."""
    if _cancelled is not None:
        return bool(_cancelled.is_set())
    if distributed := sys.modules.get("distributed"):
        with suppress(ValueError):  # this is no worker
            worker = distributed.get_worker()
            task = worker.state.tasks.get(worker.get_current_task())
            return task is None or task.state == "cancelled"
    return False


def _follow_parent(cancelled: Any) -> None:
    global _cancelled
    _cancelled, parent = cancelled, multiprocessing.parent_process()
    assert parent is not None

    def watch() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def open_executor(workers: int, scheduler: str | None) -> Iterator[tuple[Executor, int]]:
    """The executor, and how many jobs it runs at once. Jobs that are left when the block ends are cancelled."""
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
        cluster = client.get_executor(pure=False)
        stack.callback(cluster.shutdown, wait=False)
        yield cluster, max(1, len(client.nthreads()))


def _open_client(distributed: Any, scheduler: str) -> Any:
    """The caller's own client of this scheduler, if there is one: it holds the keys of a cluster that uses TLS."""
    with suppress(ValueError):
        if (client := distributed.default_client()).scheduler.address == scheduler:
            return client
    return None
