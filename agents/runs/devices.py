"""Which device a run trains on, and how many run at once."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from tw_envs.common.checks import one_of


def usable_cores() -> int:
    """A job on a cluster may use only its share of the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def check_device(device: str) -> str:
    if device == "cpu":  # CUDA is not so much as asked
        return device
    import torch as th

    gpus = [f"cuda:{index}" for index in range(th.cuda.device_count())] if th.cuda.is_available() else []
    return one_of("device", device, ["auto", "cpu", *["cuda"] * bool(gpus), *gpus, *["mps"] * th.mps.is_available()])


def device_of_each_worker(device: str, workers: int, per_gpu: int) -> list[str]:
    """A process on a GPU holds some hundred megabytes there before it trains, so each GPU takes only a few."""
    import torch as th

    if check_device(device) == "cpu" or (device == "auto" and not th.cuda.is_available()):
        return ["cpu"] * workers
    gpus = [f"cuda:{index}" for index in range(th.cuda.device_count())] if device in ("auto", "cuda") else [device]
    return (gpus * per_gpu)[:workers]


@contextmanager
def one_thread() -> Iterator[None]:
    """The networks are too small to gain from more, and results then repeat exactly."""
    import torch as th

    usual = th.get_num_threads()
    th.set_num_threads(1)
    try:
        yield
    finally:
        th.set_num_threads(usual)
