"""Text games as fast Gymnasium environments. Importing the package registers their ids."""

import sys

from . import llm, wrappers
from .common import checks
from .common.checks import GameWarning, UsageError, checked
from .common.dice import Dice
from .core.base_env import TextGameEnv
from .core.choice_env import ChoiceEnv
from .core.demonstrations import Demonstrations
from .core.game_state import GameState
from .core.pool_sizes import UNLIMITED
from .core.spaces import ActionSpace, ChoiceSpace, TextSpace, WordSpace
from .core.world_env import WorldEnv
from .datasets.chats import oracle_chats
from .diagnostics.contract import ContractError, check_game
from .engines.interface import Command
from .engines.native.words import ENGINE_WORDS
from .evaluation import (
    Agent,
    Episode,
    Player,
    PlayerScores,
    arguments_for,
    evaluate,
    evaluate_player,
    imitation_scores,
    references,
    split_played,
    watch,
)
from .interop.drop_in import textworld_gym
from .migrate.modules import MOVED, alias_modules
from .own_games.vocabularies import complete_vocabulary
from .qait.leaks import leak_meter
from .qait.scoring import Progress
from .registry import (
    GAMES,
    GameInfo,
    bare_id,
    default_arguments,
    env_maker,
    game_info,
    make_batch,
    register_games,
    world_maker,
)
from .text.grammar import CONTENTS
from .text.vocabulary import Vocabulary
from .vector import Batch, BatchProtocol
from .world.description import (
    DIRECTIONS,
    DOORWAY,
    INVENTORY,
    NO_EXIT,
    Passage,
    RoomWording,
    Thing,
    World,
    floor_of,
    opposite,
)
from .world.routes import routes_to
from .wrappers import Chat

__all__ = [
    "CONTENTS",
    "DIRECTIONS",
    "DOORWAY",
    "ENGINE_WORDS",
    "GAMES",
    "INVENTORY",
    "NO_EXIT",
    "UNLIMITED",
    "ActionSpace",
    "Agent",
    "Batch",
    "BatchProtocol",
    "Chat",
    "ChoiceEnv",
    "ChoiceSpace",
    "Command",
    "ContractError",
    "Demonstrations",
    "Dice",
    "Episode",
    "GameInfo",
    "GameState",
    "GameWarning",
    "Passage",
    "Player",
    "PlayerScores",
    "Progress",
    "RoomWording",
    "TextGameEnv",
    "TextSpace",
    "Thing",
    "UsageError",
    "Vocabulary",
    "WordSpace",
    "World",
    "WorldEnv",
    "arguments_for",
    "bare_id",
    "check_game",
    "checked",
    "checks",
    "complete_vocabulary",
    "default_arguments",
    "env_maker",
    "evaluate",
    "evaluate_player",
    "floor_of",
    "game_info",
    "imitation_scores",
    "leak_meter",
    "llm",
    "make_batch",
    "opposite",
    "oracle_chats",
    "references",
    "routes_to",
    "split_played",
    "textworld_gym",
    "watch",
    "world_maker",
    "wrappers",
]

sys.modules[f"{__name__}.checks"] = checks  # so that `from tw_envs.checks import Between` works, as `os.path` does
alias_modules(__name__, MOVED)
register_games()
