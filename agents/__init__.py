"""Agents for tw-envs, on Stable-Baselines3's base classes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .algorithms.cloning import Cloning
    from .algorithms.dqn import WordDQN
    from .algorithms.ppo import WordPPO
    from .algorithms.reinforce import REINFORCE
    from .aliasing import probe_aliasing
    from .answerer import Answerer
    from .callbacks import EvalCurve
    from .experiments.run_folder import load
    from .features.auxiliary import feature_expectations
    from .features.expectations import SarsaEstimator
    from .features.scirl import fit_reward
    from .features.vectors import word_vectors
    from .networks.compact import TextExtractor
    from .networks.history_policy import HistoryPolicy
    from .networks.lstm import LstmExtractor
    from .networks.policy import WordPolicy
    from .networks.q_policy import WordQPolicy
    from .networks.qanet import QANetExtractor
    from .shaping import ShapedReward
    from .vec_env import make_vec_env

# Torch takes seconds to import, so each name is fetched on first use and `tw-agents --help` stays quick.
_HOMES = {
    "Answerer": ".answerer",
    "Cloning": ".algorithms.cloning",
    "HistoryPolicy": ".networks.history_policy",
    "SarsaEstimator": ".features.expectations",
    "feature_expectations": ".features.auxiliary",
    "fit_reward": ".features.scirl",
    "probe_aliasing": ".aliasing",
    "word_vectors": ".features.vectors",
    "EvalCurve": ".callbacks",
    "LstmExtractor": ".networks.lstm",
    "QANetExtractor": ".networks.qanet",
    "REINFORCE": ".algorithms.reinforce",
    "ShapedReward": ".shaping",
    "TextExtractor": ".networks.compact",
    "WordDQN": ".algorithms.dqn",
    "WordPPO": ".algorithms.ppo",
    "WordPolicy": ".networks.policy",
    "WordQPolicy": ".networks.q_policy",
    "load": ".experiments.run_folder",
    "make_vec_env": ".vec_env",
}
__all__ = [
    "REINFORCE",
    "Answerer",
    "Cloning",
    "EvalCurve",
    "HistoryPolicy",
    "LstmExtractor",
    "QANetExtractor",
    "SarsaEstimator",
    "ShapedReward",
    "TextExtractor",
    "WordDQN",
    "WordPPO",
    "WordPolicy",
    "WordQPolicy",
    "feature_expectations",
    "fit_reward",
    "load",
    "make_vec_env",
    "probe_aliasing",
    "word_vectors",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
