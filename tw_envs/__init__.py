"""Text games as fast Gymnasium environments. Importing the package registers their ids."""

from .common import checks
from .common.aliases import alias_modules
from .common.checks import UsageError
from .core.base_env import UNLIMITED, TextGameEnv
from .core.spaces import ActionSpace, ChoiceSpace, TextSpace, WordSpace
from .datasets.demonstrations import Demonstrations
from .evaluation.reference_play import references
from .evaluation.scoring import arguments_for, evaluate, imitation_scores
from .own_games.env import GameWarning
from .qait.scoring import Progress
from .registry import GAMES, bare_id, default_arguments, env_maker, make_batch, register_games, world_maker
from .text.vocabulary import Vocabulary
from .vector.batch import Batch
from .wrappers.text_interface import TextInterface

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
    "UsageError",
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

# Stored models and env specs name modules, so each path of an earlier release leads to its new home.
_MOVED = {
    "agreement": "diagnostics.agreement",
    "base_env": "core.base_env",
    "batch": "vector.batch",
    "checks": "common.checks",
    "choice_env": "core.choice_env",
    "demonstrations": "datasets.demonstrations",
    "dice": "common.dice",
    "extras": "common.extras",
    "files": "common.files",
    "house": "world.house",
    "minari_export": "datasets.minari_export",
    "picture": "world.picture",
    "random_play": "core.random_play",
    "reference_play": "evaluation.reference_play",
    "spaces": "core.spaces",
    "speed": "diagnostics.speed",
    "text_interface": "wrappers.text_interface",
    "world_env": "core.world_env",
}
__getattr__ = alias_modules(__name__, _MOVED)

register_games()
