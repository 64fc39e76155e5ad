"""What TRL's `SFTTrainer` and `GRPOTrainer` need in order to train a model on a game."""

import random
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing
from typing import Any

from ..common.checks import Count, UsageError, check_value, refusal, whole_number
from ..common.extras import require
from ..core.base_env import AnyEnv, game_in
from ..core.demonstrations import games_to_record
from ..registry import Wrappers, wrapped_env_maker
from ..wrappers.chat import Chat, History
from ..wrappers.strings import Parser
from .context import Turns
from .prompts import Prompts, Stretch, Tokens, add_turn, context_of
from .writer import Writer

_IGNORED = -100  # the label of a token that is not learned


def sft_dataset(
    chats: Iterable[Mapping[str, History] | History],
    tokenizer: Any,
    *,
    context: int = 1024,
    turns: int | None = None,
    chat_template_kwargs: Mapping[str, Any] | None = None,
) -> Any:
    """The `train_dataset` for `SFTTrainer`, with labels on the player's tokens alone.

    Every reply is learned once, after the prompt that `TransformersPlayer` would show. A chat that is longer than
    `context` therefore becomes several rows, and nothing is cut off.

    :param chats: What `oracle_chats` gives, or the transcripts of any player.
    :param tokenizer: The model's tokenizer, which must have a chat template.
    :param context: The most tokens of a row. It must not exceed `SFTConfig.max_length`, whose default it shares.
    :param turns: The most earlier turns that the model is shown. By default, all that fit.
    :param chat_template_kwargs: Options of the chat template, such as `{"enable_thinking": False}`.
    """
    context, turns = check_value("context", context, Count), check_value("turns", turns, Turns)
    prompts = _prompts(tokenizer, context, turns, chat_template_kwargs)
    rows: list[Stretch] = []
    for chat in chats:
        messages = chat["messages"] if isinstance(chat, Mapping) else chat
        stretches: list[Stretch] = []
        for turn in range(2, len(messages), 2):
            written = _as_written(prompts, [messages[0], *messages[turn - 1 : turn + 1]])
            add_turn(stretches, prompts.tokens(prompts.shown(messages[:turn], spare=len(written))), written)
        rows += stretches
    labels = [[token if own else _IGNORED for token, own in zip(row.tokens, row.is_own, strict=True)] for row in rows]
    return require("datasets", "llm").Dataset.from_dict({"input_ids": [row.tokens for row in rows], "labels": labels})


def rollouts(
    id: str,
    *,
    episodes: int | None = None,
    seed: int = 0,
    offer: bool = True,
    parse: Parser | None = None,
    context: int | None = None,
    turns: int | None = None,
    wrappers: Wrappers | None = (),
    **arguments: object,
) -> dict[str, Any]:
    """The `train_dataset`, `rollout_func` and `reward_funcs` for `GRPOTrainer(model, **rollouts(id))`.

    The episodes of a group share their start. The reward is 1 for a game that is won, and otherwise 0. Only the
    model's own tokens are learned. `GRPOConfig.max_completion_length` limits each reply.

    :param id: Any registered id of a `TextGameEnv`, also as `module:Id`.
    :param episodes: The rows of the dataset, each the start of a group. By default each game once, or 2,000 where
        the pool has no end.
    :param seed: For what a game draws in each episode, such as its question.
    :param offer: Whether each text ends with the commands or words on offer.
    :param parse: A function from a reply to the command in it, as `Strings` takes it.
    :param context: The most tokens of a prompt and its reply together. By default, the model's own limit.
    :param turns: The most earlier turns that the model is shown. By default, all that fit.
    :param wrappers: Gymnasium wrappers to go inside `Strings`, the innermost first.
    :param arguments: The game's arguments. The split is `train` unless you give another.
    """
    make_env = wrapped_env_maker(id, wrappers, **arguments)
    with closing(Chat(make_env(), offer, parse)) as chat:
        games = games_to_record(game_in(chat.strings).games, episodes)
    context, turns = check_value("context", context, Count | None), check_value("turns", turns, Turns)
    # The trainer hands `rollout_func` nothing of a row but its prompt, so that names the game.
    dataset = require("datasets", "llm").Dataset.from_dict({"prompt": [f"game {game}" for game in games]})
    play = _Rollouts(make_env, offer, parse, whole_number("seed", seed, 0), context, turns)
    return {"train_dataset": dataset, "rollout_func": play, "reward_funcs": [success]}


def success(is_success: list[bool], **columns: object) -> list[float]:
    """The reward: 1 for a game that is won. The games' bonuses are left out, as a model would learn to farm them."""
    return [float(won) for won in is_success]


class _Rollouts:
    def __init__(
        self,
        make_env: Callable[[], AnyEnv],
        offer: bool,
        parse: Parser | None,
        seed: int,
        context: int | None,
        turns: int | None,
    ) -> None:
        self._make_env, self._offer, self._parse = make_env, offer, parse
        self._seed, self._context, self._turns = seed, context, turns

    def __call__(self, prompts: list[str], trainer: Any) -> dict[str, Any]:
        if trainer.args.use_vllm or trainer.args.max_completion_length is None:
            raise UsageError("These rollouts need use_vllm=False and a max_completion_length in the GRPOConfig.")
        step = f"{self._seed}/{trainer.state.global_step}"
        with ExitStack() as stack:
            chats = [stack.enter_context(closing(Chat(self._make_env(), self._offer, self._parse))) for _ in prompts]
            for chat, prompt in zip(chats, prompts, strict=True):
                chat.start(_game_of(prompt), seed=random.Random(f"{step}/{prompt}").getrandbits(63))
            unwrap = require("trl.models", "llm").unwrap_model_for_generation
            options = {"generation_kwargs": trainer.generation_kwargs}
            model = stack.enter_context(unwrap(trainer.model_wrapped, trainer.accelerator, **options))
            episodes, rows = self._play(chats, model, trainer), [chat.row() for chat in chats]
        # The trainer takes one sequence for an episode. Of several, each is as likely as another to be learned.
        dice = random.Random(step)
        learned = [dice.choice(stretches) for stretches in episodes]
        starts = [stretch.is_own.index(1) for stretch in learned]
        return {
            "prompt_ids": [each.tokens[:start] for each, start in zip(learned, starts, strict=True)],
            "completion_ids": [each.tokens[start:] for each, start in zip(learned, starts, strict=True)],
            "env_mask": [each.is_own[start:] for each, start in zip(learned, starts, strict=True)],
            "logprobs": None,  # the trainer computes them, as it does for its own generation
            "is_success": [row["is_success"] for row in rows],
            "row": rows,
            "messages": [chat.history for chat in chats],
        }

    def _play(self, chats: list[Chat], model: Any, trainer: Any) -> list[list[Stretch]]:
        tokenizer = getattr(trainer.processing_class, "tokenizer", trainer.processing_class)
        context = min(filter(None, (self._context, context_of(model, tokenizer))))
        room = context - trainer.args.max_completion_length
        prompts = _prompts(tokenizer, room, self._turns, trainer.args.chat_template_kwargs)
        writer = Writer(model, trainer.generation_config)
        episodes: list[list[Stretch]] = [[] for _ in chats]
        while playing := [index for index, chat in enumerate(chats) if not chat.is_over]:
            shown = [prompts(chats[index].history) for index in playing]
            for index, prompt, written in zip(playing, shown, writer(shown), strict=True):
                add_turn(episodes[index], prompt, written)
                chats[index].say(prompts.reply(written, writer.stops))
        return episodes


def _game_of(prompt: object) -> int:
    word, _, number = str(prompt).partition(" ")
    if word != "game" or not number.isdecimal():
        raise refusal("prompt", prompt, "train on the dataset that rollouts gives, or on a part of it")
    return int(number)


def _prompts(tokenizer: Any, room: int, turns: int | None, template: Mapping[str, Any] | None) -> Prompts:
    if not getattr(tokenizer, "chat_template", None):
        raise UsageError("Training needs a tokenizer with a chat template: take an instruction-tuned model's.")
    return Prompts(tokenizer, room, turns, template)


def _as_written(prompts: Prompts, history: History) -> Tokens:
    """The tokens with which a model gives the last message of `history`, up to the one that ends its turn."""
    asked, answered = prompts.text(history[:-1]), prompts.text(history)
    reply = history[-1]["content"].strip()
    if answered.startswith(asked):
        text = answered.removeprefix(asked)
    else:  # the prompt opens a thought, which the finished conversation leaves out
        text = "</think>" * asked.rstrip().endswith("<think>") + answered[answered.rindex(reply) :]
    return list(prompts.tokenizer.encode(text.rstrip(), add_special_tokens=False))
