"""The oracle's play as chat messages, for fine-tuning a language model."""

from contextlib import closing

from tqdm import tqdm

from ..common.checks import whole_number
from ..core.demonstrations import games_to_record, report_losses
from ..registry import world_maker
from ..wrappers.chat import Chat, History


def oracle_chats(
    id: str,
    *,
    episodes: int | None = None,
    seed: int = 0,
    offer: bool = True,
    progress_bar: bool = False,
    **arguments: object,
) -> list[dict[str, History]]:
    """Has the oracle play a game's pool in order, in the messages that `evaluate_player` shows a player.

    :param id: Any registered id with an oracle.
    :param episodes: Up to a million. By default each game once, or 2,000 where the pool has no end.
    :param seed: For what the game draws in each episode, such as its question.
    :param offer: Whether each text ends with the commands or words on offer.
    :param progress_bar: Whether to show one.
    :param arguments: The game's arguments. The split is `train` unless you give another.
    :return: `{"messages": [...]}` for each episode that the oracle won, which ends with the oracle's last command.
    """
    game, chats = world_maker(id, **arguments)(), []
    with closing(Chat(game, offer)) as chat:
        games = games_to_record(game.games, episodes)
        game.reset(seed=whole_number("seed", seed, 0))
        for index in tqdm(games, unit="episode", leave=False, disable=not progress_bar):
            chat.start(index, seed=None)
            while not chat.is_over:
                chat.say(chat.strings.hint())
            if chat.row()["is_success"]:
                chats.append({"messages": chat.history[:-1]})
    report_losses(len(chats), len(games))
    return chats
