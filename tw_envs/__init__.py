"""Text games as fast Gymnasium environments. Importing the package registers their ids."""

from . import checks
from .base_env import UNLIMITED, TextGameEnv
from .batch import Batch
from .demonstrations import Demonstrations
from .evaluation import arguments_for, evaluate, imitation_scores
from .own_games.env import GameWarning
from .qait.scoring import Progress
from .reference_play import references
from .registry import GAMES, bare_id, default_arguments, env_maker, make_batch, register_games, world_maker
from .spaces import ActionSpace, ChoiceSpace, TextSpace, WordSpace
from .text.vocabulary import Vocabulary
from .text_interface import TextInterface

__all__ = [
    "GAMES",
    "UNLIMITED",
    "ActionSpace",
    "Batch",
    "ChoiceSpace",
    "Demonstrations",
    "GameWarning",
    "Progress",
    "TextGameEnv",
    "TextInterface",
    "TextSpace",
    "Vocabulary",
    "WordSpace",
    "arguments_for",
    "bare_id",
    "checks",
    "default_arguments",
    "env_maker",
    "evaluate",
    "imitation_scores",
    "make_batch",
    "references",
    "world_maker",
]

register_games()
