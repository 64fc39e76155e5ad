"""A model's spaces and vocabulary as JSON, so that it can be built again without its game."""

from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from tw_envs import ChoiceSpace, TextSpace, Vocabulary, WordSpace

from ..nn.tokens import vocabulary_of
from .settings import Table


class Spaces(NamedTuple):
    observation_space: spaces.Space[Any]
    action_space: spaces.Space[Any]


class _UnknownSpaceError(Exception):
    pass


def describe(observation_space: spaces.Space[Any], action_space: spaces.Space[Any]) -> Table:
    """A wrapper may bring a class of space that we cannot store. Then only the vocabulary is kept."""
    vocabulary = vocabulary_of(observation_space)
    groups = {name: [vocabulary.words[token] for token in tokens] for name, tokens in vocabulary.groups.items()}
    words = {"words": vocabulary.words, "groups": groups}
    try:
        return {"observation": _describe(observation_space), "action": _describe(action_space), **words}
    except _UnknownSpaceError:
        return words


def vocabulary_in(stored: Table) -> Vocabulary:
    return Vocabulary(stored["words"], stored["groups"])


def spaces_in(stored: Table, vocabulary: Vocabulary) -> Spaces | None:
    if "observation" not in stored:
        return None
    return Spaces(_build(stored["observation"], vocabulary), _build(stored["action"], vocabulary))


def _describe(space: Any) -> Table:
    kind = type(space)
    if kind is spaces.Dict:
        parts: Table = {"parts": {key: _describe(part) for key, part in space.items()}}
    elif kind is TextSpace:
        parts = {"length": space.shape[0], "command_length": space.command_length}
    elif kind is WordSpace:
        verbs = next(iter(space.slots.values()))
        reads = {verb: list(compress(space.slots, row)) for verb, row in zip(verbs, space.reads, strict=True)}
        parts = {"slots": space.slots, "slots_read": reads}
    elif kind is ChoiceSpace:
        parts = {"choices": int(space.n), "command_length": space.command_length}
    elif kind is spaces.MultiBinary:
        parts = {"n": np.asarray(space.n).tolist()}
    elif kind is spaces.Discrete:
        parts = {"n": int(space.n), "start": int(space.start)}
    elif kind is spaces.Box:
        parts = {"low": space.low.tolist(), "high": space.high.tolist(), "dtype": space.dtype.name}
    else:
        raise _UnknownSpaceError
    return {"kind": kind.__name__, **parts}


def _build(stored: Table, vocabulary: Vocabulary) -> spaces.Space[Any]:
    arguments = {key: value for key, value in stored.items() if key != "kind"}
    match stored["kind"]:
        case "Dict":  # from pairs, which Gymnasium leaves in their order
            return spaces.Dict([(key, _build(part, vocabulary)) for key, part in stored["parts"].items()])
        case "TextSpace":
            return TextSpace(vocabulary, **arguments)
        case "Box":
            low, high = (np.array(stored[bound], stored["dtype"]) for bound in ("low", "high"))
            return spaces.Box(low, high, dtype=low.dtype.type)
    simple = {kind.__name__: kind for kind in (WordSpace, ChoiceSpace, spaces.MultiBinary, spaces.Discrete)}
    return simple[stored["kind"]](**arguments)
