"""One small suite on one worker and on two, in local processes and on a Dask cluster. Run it on a quiet machine."""

import tempfile
import time
from pathlib import Path

from distributed import LocalCluster

from tw_agents.cli import main
from tw_envs.command_line import print_table

SUITE = """
env = "TW/CoinCollector-v0"
env_arguments = { games = 100 }
seeds = 8
steps = 200_000
validations = 2
agents.reinforce = {}
"""


def timed(folder: Path, *options: str) -> tuple[float, bytes]:
    """The whole command's seconds, planning included, and the scores that it wrote."""
    out, started = Path(tempfile.mkdtemp(dir=folder)), time.perf_counter()
    main(["benchmark", str(folder / "suite.toml"), "--out", str(out), *options])
    return time.perf_counter() - started, (out / "scores.csv").read_bytes()


def on_dask(folder: Path, workers: int) -> tuple[float, bytes]:
    loopback = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=workers, threads_per_worker=1, dashboard_address=None, **loopback) as cluster:
        return timed(folder, "--scheduler", cluster.scheduler_address)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "suite.toml").write_text(SUITE)
        main(["benchmark", str(folder / "suite.toml"), "--out", name, "--plan"])  # so that no timing pays for imports
        runs = {
            "local processes": [timed(folder, "--workers", workers) for workers in "12"],
            "Dask": [on_dask(folder, workers) for workers in (1, 2)],
        }
    print_table(
        ["executor", "one worker", "two", "ratio"],
        [[kind, f"{one:.0f} s", f"{two:.0f} s", f"{one / two:.2f}x"] for kind, ((one, _), (two, _)) in runs.items()],
    )
    print("Different versions of scores.csv:", len({scores for pair in runs.values() for _, scores in pair}))
