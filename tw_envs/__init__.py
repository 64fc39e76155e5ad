"""Text games as fast Gymnasium environments. Importing the package registers their ids."""

from . import checks
from .base_env import UNLIMITED, TextGameEnv
from .batch import Batch
from .evaluation import evaluate
from .qait.scoring import Progress
from .reference_play import references
from .registry import GAMES, bare_id, default_arguments, env_maker, make_batch, register_games
from .spaces import TextSpace, WordSpace
from .text.vocabulary import Vocabulary
from .text_interface import TextInterface

__all__ = [
    "GAMES",
    "UNLIMITED",
    "Batch",
    "Progress",
    "TextGameEnv",
    "TextInterface",
    "TextSpace",
    "Vocabulary",
    "WordSpace",
    "bare_id",
    "checks",
    "default_arguments",
    "env_maker",
    "evaluate",
    "make_batch",
    "references",
]

register_games()
