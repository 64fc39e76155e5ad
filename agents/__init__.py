"""Agents for tw-envs, on Stable-Baselines3's base classes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .algorithms.dqn import WordDQN
    from .algorithms.ppo import WordPPO
    from .algorithms.reinforce import REINFORCE
    from .answerer import Answerer
    from .callbacks import EvalCurve
    from .experiments.run_folder import load
    from .networks.compact import TextExtractor
    from .networks.lstm import LstmExtractor
    from .networks.policy import WordPolicy
    from .networks.q_policy import WordQPolicy
    from .networks.qanet import QANetExtractor
    from .shaping import ShapedReward
    from .vec_env import make_vec_env

# Torch takes seconds to import, so each name is fetched on first use and `tw-agents --help` stays quick.
_HOMES = {
    "Answerer": ".answerer",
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
    "EvalCurve",
    "LstmExtractor",
    "QANetExtractor",
    "ShapedReward",
    "TextExtractor",
    "WordDQN",
    "WordPPO",
    "WordPolicy",
    "WordQPolicy",
    "load",
    "make_vec_env",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
