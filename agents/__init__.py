"""Agents for tw-envs, on Stable-Baselines3's base classes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tw_envs.migrate.modules import alias_modules

if TYPE_CHECKING:
    from .algorithms.base import RecurrentLearner
    from .algorithms.cloning import Cloning
    from .algorithms.dqn import WordDQN
    from .algorithms.ppo import WordPPO
    from .algorithms.reinforce import REINFORCE
    from .algorithms.sarsa import SarsaEstimator
    from .algorithms.word_cloning import WordCloning
    from .buffers.rollout import SequenceBuffer
    from .evaluation.callbacks import EvalCurve
    from .expectations.aliasing import probe_aliasing
    from .expectations.loss import FeatureExpectationLoss, feature_expectations
    from .expectations.scirl import fit_reward
    from .networks.encoders.compact import TextExtractor
    from .networks.encoders.lstm import LstmExtractor
    from .networks.encoders.matching import MatchingExtractor
    from .networks.encoders.qanet import QANetExtractor
    from .networks.vectors import word_vectors
    from .policies.actor_critic import WordPolicy
    from .policies.auxiliary_loss import AuxiliaryLoss
    from .policies.history import HistoryPolicy
    from .policies.q_values import WordQPolicy
    from .qait.answerer import Answerer
    from .qait.shaping import ShapedReward
    from .runs.run_folder import load
    from .wrappers.vec_env import make_vec_env

# Torch takes seconds to import, so each name is fetched on first use and `tw-agents --help` stays quick.
_HOMES = {
    "SequenceBuffer": ".buffers.rollout",
    "RecurrentLearner": ".algorithms.base",
    "FeatureExpectationLoss": ".expectations.loss",
    "AuxiliaryLoss": ".policies.auxiliary_loss",
    "Answerer": ".qait.answerer",
    "Cloning": ".algorithms.cloning",
    "HistoryPolicy": ".policies.history",
    "SarsaEstimator": ".algorithms.sarsa",
    "feature_expectations": ".expectations.loss",
    "fit_reward": ".expectations.scirl",
    "probe_aliasing": ".expectations.aliasing",
    "word_vectors": ".networks.vectors",
    "EvalCurve": ".evaluation.callbacks",
    "LstmExtractor": ".networks.encoders.lstm",
    "MatchingExtractor": ".networks.encoders.matching",
    "QANetExtractor": ".networks.encoders.qanet",
    "REINFORCE": ".algorithms.reinforce",
    "ShapedReward": ".qait.shaping",
    "TextExtractor": ".networks.encoders.compact",
    "WordCloning": ".algorithms.word_cloning",
    "WordDQN": ".algorithms.dqn",
    "WordPPO": ".algorithms.ppo",
    "WordPolicy": ".policies.actor_critic",
    "WordQPolicy": ".policies.q_values",
    "load": ".runs.run_folder",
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
    "word_vectors",
]

# Stored models name modules, so each path of an earlier release leads to its new home.
_MOVED: dict[str, str | tuple[str, ...]] = {
    "experiments": "runs",
    "algorithms.priorities": "buffers.priorities",
    "algorithms.remembering": "algorithms.base",
    "algorithms.replay": "buffers.replay",
    "aliasing": "expectations.aliasing",
    "answerer": "qait.answerer",
    "callbacks": "evaluation.callbacks",
    "episodes": "buffers.episodes",
    "features": (),
    "features.auxiliary": "expectations.loss",
    "features.expectations": "algorithms.sarsa",
    "features.scirl": "expectations.scirl",
    "features.vectors": "networks.vectors",
    "networks.base_policy": "policies.base",
    "networks.candidates": "networks.heads.candidates",
    "networks.compact": "networks.encoders.compact",
    "networks.generation": "networks.heads.generation",
    "networks.history": "networks.encoders.history",
    "networks.history_policy": "policies.history",
    "networks.lstm": "networks.encoders.lstm",
    "networks.noisy": "networks.heads.noisy",
    "networks.policy": "policies.actor_critic",
    "networks.q_policy": "policies.q_values",
    "networks.qanet": "networks.encoders.qanet",
    "networks.retrieval": "networks.heads.retrieval",
    "optimising": "algorithms.optimising",
    "scoring": "evaluation.scoring",
    "shaping": "qait.shaping",
    "vec_env": "wrappers.vec_env",
}
_moved_module = alias_modules(__name__, _MOVED)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        return _moved_module(name)
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
