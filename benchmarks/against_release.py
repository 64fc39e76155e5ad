"""Training speed of this checkout against an earlier commit, with the same settings. They take turns on one core."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COIN, QAIT = "TW/CoinCollector-v0", "TW/QAit-v0"
IN_TENS = {"n_envs": 10, "options": {"n_episodes": 10}}
# The game, agent, preset, changes to the settings, and steps to time.
CASES = {
    "Coin Collector, preset fast": (COIN, "reinforce", "fast", {}, 30_000),
    "Coin Collector, preset fast, DQN": (COIN, "dqn", "fast", {}, 15_000),
    "Coin Collector, quick-ppo against the default": (COIN, "quick-ppo", "fast", {}, 60_000),
    "The LSTM, REINFORCE": (COIN, "reinforce", "paper", IN_TENS, 10_000),
    "The LSTM, DQN": (COIN, "dqn", "paper", {"options": {"learning_starts": 100}}, 6_000),
    "QAit, preset fast": (QAIT, "ppo", "fast", {}, 8_192),
    "The transformer, REINFORCE": (QAIT, "reinforce", "paper", IN_TENS, 6_000),
    "The transformer, REINFORCE, no answerer": (QAIT, "reinforce", "paper", IN_TENS | {"answerer": False}, 3_000),
    "The transformer, DQN": (QAIT, "dqn", "paper", {"options": {"learning_starts": 100}}, 200),
}


def time_each_case_when_told() -> None:
    from tw_agents.runs.presets import agents_for, settings_for
    from tw_agents.runs.training import build

    for name in sys.stdin:
        env_id, agent, preset, changes, steps = CASES[name.strip()]
        agent = agent if agent in agents_for(env_id, preset) else None  # an earlier commit's default
        training = build(settings_for(env_id, agent, preset, **changes), "cpu")
        model = training.model
        model.lock_step = False  # earlier commits have none
        before = model.learn(200, callback=training.answerer).num_timesteps
        started = time.process_time()
        model.learn(steps, callback=training.answerer, reset_num_timesteps=False)
        print((model.num_timesteps - before) / (time.process_time() - started), flush=True)


def compare(commit: str) -> None:
    from tw_envs.command_line import print_table

    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(
            ["git", "archive", commit], cwd=Path(__file__).parents[1], capture_output=True, check=True
        )
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        Path(folder, "agents").rename(Path(folder, "tw_agents"))
        Path(folder, "data").rename(Path(folder, "tw_agents/data"))
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command, earlier = [sys.executable, __file__, "--timer"], {**os.environ, "PYTHONPATH": folder}
        rows = []
        with subprocess.Popen(command, env=earlier, **pipes) as then, subprocess.Popen(command, **pipes) as now:
            for name in CASES:
                for timer in (then, now):
                    print(name, file=timer.stdin, flush=True)
                old, new = (float(timer.stdout.readline()) for timer in (then, now))
                rows.append([name, f"{old:,.0f}", f"{new:,.0f}", f"{new / old:.2f}x"])
    print_table(["Steps per CPU second", commit, "Now", "Ratio"], rows)


if sys.argv[1:] == ["--timer"]:
    time_each_case_when_told()
else:
    compare(sys.argv[1] if len(sys.argv) > 1 else "70a0cc5")
