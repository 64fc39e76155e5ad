"""Builds a vocabulary for the user's games."""

from functools import lru_cache

from ..text.vocabulary import Vocabulary
from .files import Files
from .reading import GameFile, read_games
from .wording import challenge_words, common_words


def complete_vocabulary(files: Files) -> Vocabulary:
    """All that these games can print, and the words of TextWorld's challenges, for games that are held out.

    It is the vocabulary that `TW/Game-v0` has by default.

    :param files: A game file, a folder, a pattern, or a list of these.
    """
    return vocabulary_for(read_games(files))


@lru_cache(maxsize=16)  # each env of a batch asks again
def vocabulary_for(games: tuple[GameFile, ...]) -> Vocabulary:
    """The words and their order must not change: a model fits only the vocabulary that it learned."""
    usual = common_words().union(*(game.written_words for game in games))
    rare = challenge_words().union(*(game.printed_words for game in games))
    return Vocabulary([*sorted(usual), *sorted(rare)])
