"""Optuna tunes PPO on validation games, and only the winner is tested. Usage: python sweep.py [STEPS]"""

import sys
import tempfile
from pathlib import Path

import optuna  # pip install optuna

import tw_agents
import tw_envs

GAME = "TW/CoinCollector-v0"
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 60_000
folder = Path(tempfile.mkdtemp(prefix="sweep-", dir="."))


def share_won(trial: optuna.Trial) -> float:
    options = {
        "learning_rate": trial.suggest_float("learning_rate", 3e-4, 1e-2, log=True),
        "gamma": trial.suggest_float("gamma", 0.3, 0.9),
    }
    out = folder / str(trial.number)
    model = tw_agents.train(GAME, agent="ppo", games=100, steps=steps, validations=1, options=options, out=out)
    rows = tw_envs.evaluate(model, GAME, split="valid", level=20)
    return sum(row["is_success"] for row in rows) / len(rows)


study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0, n_startup_trials=4))
study.optimize(share_won, n_trials=min(12, 1 + steps // 5_000))

best = folder / str(study.best_trial.number)
rows = tw_envs.evaluate(tw_agents.load(best), GAME, level=20)
print(f"Won {sum(row['is_success'] for row in rows)} of {len(rows)} unseen games with {study.best_params}, in {best}.")
