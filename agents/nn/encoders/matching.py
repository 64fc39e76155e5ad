"""Our encoder for games of choices. It looks up the things that the candidates name in all that there is to read."""

from typing import NamedTuple

import torch as th
from gymnasium import spaces
from torch import nn
from torch.nn import functional as F

from tw_envs import Vocabulary
from tw_envs.common.checks import UsageError, checked

from ..memory.journal import TRIES
from ..shapes import Steps, distinct, max_by, pick
from ..sizes import Width
from ..tokens import FEEDBACK, hash_weights, offered_commands, sections_of, token_ids, trimmed, vocabulary_of
from .base import Candidates, Encoder, Reading

_PREPOSITIONS = ("with", "from", "on", "onto", "in", "into", "to")
_BEFORE, _AFTER = 2, 1  # tokens read on each side of a name
_GOAL, _SECTIONS = FEEDBACK + 1, FEEDBACK + 3  # the goal and the notes count as two more sections of the text


class _Things(NamedTuple):
    """The distinct things that a batch's candidates name."""

    keys: th.Tensor  # in order: the hash of each one's tokens, plus its row
    rows: th.Tensor
    tokens: th.Tensor


class _Contexts(NamedTuple):
    """The M mentions of the candidates' things."""

    things: th.Tensor  # (M,)
    words: th.Tensor  # (M, _BEFORE + _AFTER)
    sections: th.Tensor  # (M,)
    real: th.Tensor | None


class MatchingExtractor(Encoder):
    """Describes each candidate by its verb, and by the words that stand around the things that it names.

    A command is read as a verb, a thing, and after a preposition a second thing. Each thing is looked up as a whole
    phrase in the text, the goal and a journal's notes, so a name that training never showed reads as any other.
    Flags tell whether the verb stands before the thing there, as in "slice the pear".

    :param observation_space: That of a game of choices.
    :param embedding_dim: The size of a word's vector.
    :param candidate_dim: Features for each candidate.
    """

    is_preposition: th.Tensor
    hash_weights: th.Tensor

    @checked
    def __init__(self, observation_space: spaces.Space, embedding_dim: Width = 16, candidate_dim: Width = 48) -> None:
        super().__init__(observation_space, 2 * candidate_dim + 3 * embedding_dim)
        vocabulary = vocabulary_of(observation_space)
        assert isinstance(observation_space, spaces.Dict)
        if "candidates" not in observation_space.spaces:
            raise UsageError("The matching encoder reads `candidates`, which this game has not: use encoder='compact'.")
        self.candidate_dim = candidate_dim
        slots, tokens = ((observation_space[key].shape or ())[0] for key in ("action_mask", "candidates"))
        self._length = tokens // slots
        self.register_buffer("hash_weights", hash_weights(self._length), persistent=False)
        is_preposition = th.tensor([word in _PREPOSITIONS for word in vocabulary.words])
        self.register_buffer("is_preposition", is_preposition, persistent=False)

        # Small, so that a word that training never showed says next to nothing.
        self.embedding = nn.Parameter(0.03 * th.randn(len(vocabulary), embedding_dim))
        self.from_context = nn.Linear((_BEFORE + _AFTER) * embedding_dim + _SECTIONS, candidate_dim)
        self.from_last_word = nn.Linear(embedding_dim, candidate_dim)
        self.from_second = nn.Linear(candidate_dim, candidate_dim, bias=False)
        self.from_verb = nn.Linear(embedding_dim + 2 * TRIES + 2, candidate_dim)
        self.from_both = nn.Linear(candidate_dim, candidate_dim)

    def read(self, inputs: Steps) -> Reading:
        text = token_ids(inputs["text"])
        offered, rows, commands = offered_commands(inputs)
        things, thing_of = self._things(rows, commands)
        vectors = 4 * self.embedding  # so that they move as fast as the layers' weights do
        contexts = self._contexts(inputs, text, things)
        words = vectors.index_select(0, contexts.words.flatten()).view(-1, (_BEFORE + _AFTER) * vectors.shape[1])
        sections = contexts.sections.unsqueeze(1) == th.arange(_SECTIONS, device=text.device)
        mentions = self.from_context(th.cat([words, sections], 1)).relu()
        features = max_by(mentions, contexts.things, len(things.keys), contexts.real)
        features = features + self.from_last_word(vectors.index_select(0, _last_words(things.tokens)))

        tries = vectors.new_zeros((len(rows), TRIES))
        if "tries" in inputs:
            tries = inputs["tries"].flatten(0, 1).index_select(0, offered.at).to(vectors.dtype)
        # All verbs share these flags. Left to learn each verb's match alone, a policy can give one up for good.
        flags = 4 * _verb_precedes(contexts, thing_of[0], commands[:, 0], len(vectors))
        verbs = th.cat([vectors.index_select(0, commands[:, 0]), tries.log1p(), tries.clamp(max=1), flags], 1)
        first = features.index_select(0, thing_of[0])
        rest = self.from_verb(verbs) + self.from_second(features).index_select(0, thing_of[1])
        # The product tells whether what is said of the thing suits the verb and the tool.
        features = self.from_both(th.addcmul(first + rest, first, rest).relu()).relu()

        best = max_by(features, rows, len(text), offered.real)
        total = th.zeros_like(best).index_add(0, rows, offered.only_real(features))
        command = text[:, : self._length]
        command = command * ((command == Vocabulary.separator_id).cumsum(1) == 0)
        way_in = inputs["way_in"][:, 0].long() if "way_in" in inputs else th.zeros_like(text[:, 0])
        words = vectors.index_select(0, th.stack([command[:, 0], _last_words(command), way_in], 1).flatten())
        summary = th.cat([best, total / 16, words.view(len(text), -1)], 1)
        return Reading(summary, Candidates(offered, rows, features))

    def _things(self, rows: th.Tensor, commands: th.Tensor) -> tuple[_Things, th.Tensor]:
        """The distinct things, and (2, commands): which two of them each command names."""
        places = th.arange(self._length, device=rows.device)
        split = (~self.is_preposition.take(commands)).cumprod(1).sum(1, keepdim=True)
        padded = F.pad(commands, (0, self._length + 1))
        tokens = th.cat([padded[:, 1 : self._length + 1] * (places + 1 < split), padded.gather(1, places + split + 1)])
        rows = rows.repeat(2)
        keys, examples, thing_of = distinct((tokens * self.hash_weights).sum(1) + rows)
        return _Things(keys, rows.take(examples), trimmed(tokens.index_select(0, examples))), thing_of.view(2, -1)

    def _contexts(self, inputs: Steps, text: th.Tensor, things: _Things) -> _Contexts:
        others = [token_ids(inputs[key]) for key in ("goal", "notes") if key in inputs]
        gaps = (_BEFORE, self._length + _AFTER)
        source = th.cat([F.pad(part, gaps) for part in (text, *others)], 1)
        marks = [th.full_like(part, _GOAL + index) for index, part in enumerate(others)]
        sections = th.cat([F.pad(part, gaps) for part in (sections_of(text).clamp(max=FEEDBACK), *marks)], 1)

        thing, at, length, real = self._find(source, things)
        around = th.arange(-_BEFORE, _AFTER, device=at.device)
        around = (at.unsqueeze(1) + around + (around >= 0) * length.unsqueeze(1)).clamp(max=source.numel() - 1)
        return _Contexts(thing, source.take(around), sections.take(at), real)

    def _find(self, source: th.Tensor, things: _Things) -> tuple[th.Tensor, th.Tensor, th.Tensor, th.Tensor | None]:
        """Each place where a thing stands in its row: the thing, the place, its length, and `real`."""
        size, longest = len(self.embedding), things.tokens.shape[1]
        begins, ends = source.new_zeros((2, len(source), size), dtype=th.bool)
        for table, words in ((begins, things.tokens[:, 0]), (ends, _last_words(things.tokens))):
            table.view(-1).scatter_(0, things.rows * size + words, words != 0)
        # A phrase that begins and ends with the right words is looked up by its key.
        starts = pick(begins.gather(1, source))
        rows = (starts.at // source.shape[1]).unsqueeze(1)
        places = starts.at.unsqueeze(1) + th.arange(longest, device=source.device)
        words = source.take(places.clamp(max=source.numel() - 1))
        phrases = pick(ends.take(rows * size + words), among=starts.real)
        keys = ((words * self.hash_weights[:longest]).cumsum(1) + rows).take(phrases.at)
        thing = th.searchsorted(things.keys, keys).clamp(max=len(things.keys) - 1)
        found = pick(things.keys.take(thing) == keys, among=phrases.real)
        phrase = phrases.at.take(found.at)
        return thing.take(found.at), starts.at.take(phrase // longest), phrase % longest + 1, found.real


class ChoiceFeatures(nn.Module):
    """One flat vector for a stock policy: a score in each action's place, and then the encoder's summary."""

    def __init__(self, observation_space: spaces.Dict) -> None:
        super().__init__()
        self.encoder = MatchingExtractor(observation_space)
        self.score = nn.Linear(self.encoder.candidate_dim, 1)
        self.size = (observation_space["action_mask"].shape or ())[0] + self.encoder.features_dim

    def forward(self, inputs: Steps) -> th.Tensor:
        summary, candidates = self.encoder.read(inputs)
        assert isinstance(candidates, Candidates)
        scores = candidates.offered.spread(self.score(candidates.features), inputs["action_mask"].numel())
        return th.cat([scores.view(len(summary), -1), summary], 1)


def _verb_precedes(contexts: _Contexts, things: th.Tensor, verbs: th.Tensor, vocabulary_size: int) -> th.Tensor:
    """(commands, 2): whether each one's verb stands before its thing in the reply, and in the goal or the notes."""
    said = contexts.things.unsqueeze(1) * vocabulary_size + contexts.words[:, :_BEFORE]
    wanted, flags = things * vocabulary_size + verbs, []
    for source in (contexts.sections == FEEDBACK, contexts.sections >= _GOAL):
        there = pick(source, among=contexts.real)
        flags.append(th.isin(wanted + 1, there.only_real(said.index_select(0, there.at) + 1)))  # 0 is never wanted
    return th.stack(flags, 1)


def _last_words(phrases: th.Tensor) -> th.Tensor:
    return phrases.gather(1, (phrases.count_nonzero(1) - 1).clamp(min=0).unsqueeze(1)).squeeze(1)
