"""Agents for tw-envs, on Stable-Baselines3's base classes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tw_envs.migrate.modules import alias_modules

from .migrate.modules import MOVED

if TYPE_CHECKING:
    from .algorithms.base import RecurrentLearner
    from .algorithms.cloning import Cloning, WordCloning
    from .algorithms.dqn import WordDQN
    from .algorithms.ppo import WordPPO
    from .algorithms.reinforce import REINFORCE
    from .evaluation.aliasing import probe_aliasing
    from .evaluation.callbacks import EvalCurve
    from .losses.auxiliary import AuxiliaryLoss
    from .losses.feature_expectations import FeatureExpectationLoss, feature_expectations
    from .losses.sarsa import SarsaEstimator
    from .losses.scirl import fit_reward
    from .nn.encoders.compact import TextExtractor
    from .nn.encoders.lstm import LstmExtractor
    from .nn.encoders.matching import MatchingExtractor
    from .nn.encoders.qanet import QANetExtractor
    from .nn.vectors import word_vectors
    from .policies.actor_critic import WordPolicy
    from .policies.history import HistoryPolicy
    from .policies.q_values import WordQPolicy
    from .qait.answerer import Answerer
    from .qait.shaping import ShapedReward
    from .rollouts.sequence_buffer import SequenceBuffer
    from .runs.api import save, train
    from .runs.run_folder import load
    from .wrappers.vec_env import make_vec_env

# Torch takes seconds to import, so each name is fetched on first use and `tw-agents --help` stays quick.
_HOMES = {
    "SequenceBuffer": ".rollouts.sequence_buffer",
    "RecurrentLearner": ".algorithms.base",
    "FeatureExpectationLoss": ".losses.feature_expectations",
    "AuxiliaryLoss": ".losses.auxiliary",
    "Answerer": ".qait.answerer",
    "Cloning": ".algorithms.cloning",
    "HistoryPolicy": ".policies.history",
    "SarsaEstimator": ".losses.sarsa",
    "feature_expectations": ".losses.feature_expectations",
    "fit_reward": ".losses.scirl",
    "probe_aliasing": ".evaluation.aliasing",
    "word_vectors": ".nn.vectors",
    "EvalCurve": ".evaluation.callbacks",
    "LstmExtractor": ".nn.encoders.lstm",
    "MatchingExtractor": ".nn.encoders.matching",
    "QANetExtractor": ".nn.encoders.qanet",
    "REINFORCE": ".algorithms.reinforce",
    "ShapedReward": ".qait.shaping",
    "TextExtractor": ".nn.encoders.compact",
    "WordCloning": ".algorithms.cloning",
    "WordDQN": ".algorithms.dqn",
    "WordPPO": ".algorithms.ppo",
    "WordPolicy": ".policies.actor_critic",
    "WordQPolicy": ".policies.q_values",
    "load": ".runs.run_folder",
    "save": ".runs.api",
    "train": ".runs.api",
    "make_vec_env": ".wrappers.vec_env",
}
__all__ = [
    "REINFORCE",
    "Answerer",
    "AuxiliaryLoss",
    "Cloning",
    "EvalCurve",
    "FeatureExpectationLoss",
    "HistoryPolicy",
    "LstmExtractor",
    "MatchingExtractor",
    "QANetExtractor",
    "RecurrentLearner",
    "SarsaEstimator",
    "SequenceBuffer",
    "ShapedReward",
    "TextExtractor",
    "WordCloning",
    "WordDQN",
    "WordPPO",
    "WordPolicy",
    "WordQPolicy",
    "feature_expectations",
    "fit_reward",
    "load",
    "make_vec_env",
    "probe_aliasing",
    "save",
    "train",
    "word_vectors",
]
alias_modules(__name__, MOVED)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
