"""A batch of texts: a row of token ids for each, padded with 0. This is the one form in which networks get text."""

from collections.abc import Callable
from functools import cache

import torch as th
from gymnasium import spaces
from torch.nn import functional as F

from tw_envs import TextSpace, UsageError, Vocabulary

from .shapes import Picks, Steps, distinct, is_exact, pick

COMMAND, DESCRIPTION, FEEDBACK = range(3)  # the sections of a text
NAME_GROUPS = ("modifier", "noun", "made-up", "colour", "material")  # whose words read alike
_ADVICE = "rows of token ids: leave out any wrapper that stacks, flattens or rescales observations"


def vocabulary_of(observation_space: spaces.Space) -> Vocabulary:
    text = observation_space.get("text") if isinstance(observation_space, spaces.Dict) else None
    if not isinstance(text, TextSpace):
        raise UsageError(
            f"The observation space {observation_space} does not hold a tw-envs game's {_ADVICE}. "
            "For a history, give the policy `memory`."
        )
    return text.vocabulary


def membership(vocabulary: Vocabulary, *groups: str) -> th.Tensor:
    """For each token, whether it is in one of these groups of the vocabulary."""
    flags = th.zeros(len(vocabulary), dtype=th.bool)
    flags[[token for group in groups for token in vocabulary.groups.get(group, ())]] = True
    return flags


def shared_rows(vocabulary: Vocabulary, *groups: str) -> th.Tensor:
    """For each token its own id, except that all of a group's have the id of its first."""
    rows = th.arange(len(vocabulary))
    for group in groups:
        if members := list(vocabulary.groups.get(group, ())):
            rows[members] = members[0]
    return rows


def trimmed(rows: th.Tensor, at_least: int = 1) -> th.Tensor:
    """Without the last columns that hold only zeros, where that is known."""
    if not is_exact(rows) or not len(rows):
        return rows
    used = rows.amax(0).nonzero()
    return rows[:, : max(at_least, int(used[-1]) + 1 if len(used) else 0)]


def token_ids(tokens: th.Tensor) -> th.Tensor:
    """`trimmed`, and as integers. SB3 hands the ids over as floats."""
    if tokens.ndim != 2 or (is_exact(tokens) and tokens.is_floating_point() and tokens.frac().any()):
        raise UsageError(f"These observations are not {_ADVICE}, and give VecNormalize norm_obs=False.")
    return trimmed(tokens).long()


def sections_of(text: th.Tensor) -> th.Tensor:
    """Each token's section. A text with no separator is all description."""
    sections = (text == Vocabulary.separator_id).cumsum(1)
    return sections + (sections[:, -1:] == 0)


def occurs_in(texts: th.Tensor, vocabulary_size: int) -> th.Tensor:
    """(texts, vocabulary): which words each text has."""
    absent = th.zeros((len(texts), vocabulary_size), dtype=th.bool, device=texts.device)
    return absent.scatter_(1, texts, texts != 0)


def offered_commands(observations: Steps) -> tuple[Picks, th.Tensor, th.Tensor]:
    """In a game of choices: the places on offer, each one's row, and its command's tokens."""
    mask = observations["action_mask"]
    offered = pick(mask != 0)
    commands = observations["candidates"].reshape(mask.numel(), -1).index_select(0, offered.at)
    return offered, offered.at // mask.shape[1], commands.long()


def hash_weights(count: int, bits: int = 40) -> th.Tensor:
    """Fixed random numbers. A weighted sum of a phrase's tokens stands for the phrase."""
    return th.randint(1, 2**bits, (count,), generator=th.Generator().manual_seed(0))


def text_keys(texts: th.Tensor) -> th.Tensor:
    """A number for each row that no other text has, whatever the padding."""
    return (texts * _text_weights(texts.shape[1])).sum(1)


@cache
def _text_weights(length: int) -> th.Tensor:
    return hash_weights(length, 62)


def read_in_groups(
    read: Callable[[th.Tensor], tuple[th.Tensor, ...]], texts: th.Tensor, group_tokens: int
) -> tuple[th.Tensor, ...]:
    """What `read` gives for `texts`: a summary for each, and perhaps a state for each token.

    A CPU reads each distinct text once, beside others of its length, and about `group_tokens` tokens at a time.
    """
    if not is_exact(texts) or len(texts) == 1:
        return read(texts)
    _, examples, example_of = distinct(text_keys(texts))
    lengths, order = texts[examples].count_nonzero(1).sort(stable=True)
    groups = examples[order].tensor_split(min(len(order), int(lengths.sum()) // group_tokens + 1))
    found = [
        [each if each.ndim == 2 else F.pad(each, (0, 0, 0, texts.shape[1] - each.shape[1])) for each in results]
        for results in (read(trimmed(texts[rows])) for rows in groups)
    ]
    rows = order.argsort()[example_of]
    return tuple(th.cat(parts).index_select(0, rows) for parts in zip(*found, strict=True))
