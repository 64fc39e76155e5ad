"""Our encoder for games of choices. It looks up the things that the candidates name in all that there is to read."""

from typing import NamedTuple

import torch as th
from gymnasium import spaces
from torch import nn
from torch.nn import functional as F

from tw_envs import Vocabulary
from tw_envs.common.checks import UsageError, checked

from ..journal import TRIES
from ..reading import Candidates, Encoder, Inputs, Reading, segment_max, starts_of, trimmed, vocabulary_of
from ..sizes import Width

_PREPOSITIONS = ("with", "from", "on", "onto", "in", "into", "to")
_BEFORE, _AFTER = 2, 1  # tokens read on each side of a name
_COMMAND, _DESCRIPTION, _REPLY, _GOAL, _NOTES = range(_SECTIONS := 5)


class _Contexts(NamedTuple):
    """The M mentions of the candidates' things, in the things' order."""

    things: th.Tensor  # (M,)
    words: th.Tensor  # (M, _BEFORE + _AFTER)
    sections: th.Tensor  # (M,)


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
        hash_weights = th.randint(1, 2**40, (self._length,), generator=th.Generator().manual_seed(0))
        self.register_buffer("hash_weights", hash_weights, persistent=False)
        is_preposition = th.tensor([word in _PREPOSITIONS for word in vocabulary.words])
        self.register_buffer("is_preposition", is_preposition, persistent=False)

        # Small, so that a word that training never showed says next to nothing.
        self.embedding = nn.Parameter(0.03 * th.randn(len(vocabulary), embedding_dim))
        self.from_context = nn.Linear((_BEFORE + _AFTER) * embedding_dim + _SECTIONS, candidate_dim)
        self.from_last_word = nn.Linear(embedding_dim, candidate_dim)
        self.from_second = nn.Linear(candidate_dim, candidate_dim, bias=False)
        self.from_verb = nn.Linear(embedding_dim + 2 * TRIES + 2, candidate_dim)
        self.from_both = nn.Linear(candidate_dim, candidate_dim)

    def read(self, inputs: Inputs) -> Reading:
        text, offered = trimmed(inputs["text"]), inputs["action_mask"] != 0
        rows, slots = offered.nonzero(as_tuple=True)
        commands = inputs["candidates"].reshape(*offered.shape, -1)[rows, slots].long()
        thing_rows, things, thing_of = self._things(rows, commands)
        vectors = 4 * self.embedding  # so that they move as fast as the layers' weights do
        contexts = self._contexts(inputs, text, thing_rows, things)
        words = vectors.index_select(0, contexts.words.flatten()).view(-1, (_BEFORE + _AFTER) * vectors.shape[1])
        mentions = self.from_context(th.cat([words, F.one_hot(contexts.sections, _SECTIONS)], 1)).relu()
        features = segment_max(mentions, starts_of(th.bincount(contexts.things, minlength=len(things))))
        features = features + self.from_last_word(vectors.index_select(0, _last_words(things)))

        tries = inputs["tries"][rows, slots].float() if "tries" in inputs else vectors.new_zeros((len(rows), TRIES))
        # All verbs share these flags. Left to learn each verb's match alone, a policy can give one up for good.
        flags = 4 * _verb_precedes(contexts, thing_of[0], commands[:, 0], len(vectors))
        verbs = th.cat([vectors.index_select(0, commands[:, 0]), tries.log1p(), tries.clamp(max=1), flags], 1)
        first = features.index_select(0, thing_of[0])
        rest = self.from_verb(verbs) + self.from_second(features).index_select(0, thing_of[1])
        # The product tells whether what is said of the thing suits the verb and the tool.
        features = self.from_both(th.addcmul(first + rest, first, rest).relu()).relu()

        sizes = offered.sum(1)
        total = features.new_zeros((len(text), features.shape[1])).index_add(0, rows, features)
        command = text[:, : self._length]
        command = command * ((command == Vocabulary.separator_id).cumsum(1) == 0)
        way_in = inputs["way_in"][:, 0].long() if "way_in" in inputs else th.zeros_like(sizes)
        words = vectors.index_select(0, th.stack([command[:, 0], _last_words(command), way_in], 1).flatten())
        summary = th.cat([segment_max(features, starts_of(sizes)), total / 16, words.view(len(text), -1)], 1)
        return Reading(summary, Candidates(rows, slots, features))

    def _things(self, rows: th.Tensor, commands: th.Tensor) -> tuple[th.Tensor, th.Tensor, th.Tensor]:
        """The row and tokens of each distinct thing, and (2, commands): which two of them each command names."""
        places = th.arange(self._length, device=rows.device)
        split = (~self.is_preposition[commands]).cumprod(1).sum(1, keepdim=True)
        padded = F.pad(commands, (0, self._length + 1))
        things = th.cat([padded[:, 1 : self._length + 1] * (places + 1 < split), padded.gather(1, places + split + 1)])
        rows = rows.repeat(2)
        keys, thing_of = ((things * self.hash_weights).sum(1) + rows).unique(return_inverse=True)
        example = th.zeros_like(keys).scatter_(0, thing_of, th.arange(len(things), device=rows.device))
        return rows[example], things[example], thing_of.view(2, -1)

    def _contexts(self, inputs: Inputs, text: th.Tensor, rows: th.Tensor, things: th.Tensor) -> _Contexts:
        others = [trimmed(inputs[key]) for key in ("goal", "notes") if key in inputs]
        sections = (text == Vocabulary.separator_id).cumsum(1)
        sections = (sections + (sections[:, -1:] == 0)).clamp(max=_REPLY)  # with no separator, all is description
        gaps = (_BEFORE, self._length + _AFTER)
        source = th.cat([F.pad(part, gaps) for part in (text, *others)], 1)
        marks = [th.full_like(part, _GOAL + index) for index, part in enumerate(others)]
        sections = th.cat([F.pad(part, gaps) for part in (sections, *marks)], 1)

        thing, at = _find(source, rows, things)
        around = th.arange(-_BEFORE, _AFTER, device=at.device)
        around = at[:, None] + around + (around >= 0) * things.count_nonzero(1)[thing, None]
        return _Contexts(thing, source.take(around), sections.take(at))


class ChoiceFeatures(nn.Module):
    """One flat vector for a stock policy: a score in each action's place, and then the encoder's summary."""

    def __init__(self, observation_space: spaces.Dict) -> None:
        super().__init__()
        self.encoder = MatchingExtractor(observation_space)
        self.score = nn.Linear(self.encoder.candidate_dim, 1)
        self.size = (observation_space["action_mask"].shape or ())[0] + self.encoder.features_dim

    def forward(self, inputs: Inputs) -> th.Tensor:
        summary, candidates = self.encoder.read(inputs)
        assert isinstance(candidates, Candidates)
        rows, slots, features = candidates
        scores = summary.new_zeros(inputs["action_mask"].shape).index_put((rows, slots), self.score(features)[:, 0])
        return th.cat([scores, summary], 1)


def _find(source: th.Tensor, rows: th.Tensor, phrases: th.Tensor) -> tuple[th.Tensor, th.Tensor]:
    """Each place where a phrase stands in its row: the phrase's index, in order, and the place in the flat source."""
    firsts = phrases[:, :1].masked_fill(phrases[:, :1] == 0, -1)
    phrase, at = (source.short().index_select(0, rows) == firsts.short()).nonzero(as_tuple=True)
    at = at + rows[phrase] * source.shape[1]
    wanted = phrases[phrase]
    found = source.take(at[:, None] + th.arange(phrases.shape[1], device=at.device))
    is_whole = ((found == wanted) | (wanted == 0)).all(1)
    return phrase[is_whole], at[is_whole]


def _verb_precedes(contexts: _Contexts, things: th.Tensor, verbs: th.Tensor, vocabulary_size: int) -> th.Tensor:
    """(commands, 2): whether each one's verb stands before its thing in the reply, and in the goal or the notes."""
    said = contexts.things[:, None] * vocabulary_size + contexts.words[:, :_BEFORE]
    wanted = things * vocabulary_size + verbs
    sources = (contexts.sections == _REPLY, contexts.sections >= _GOAL)
    return th.stack([th.isin(wanted, said[source]) for source in sources], 1)


def _last_words(phrases: th.Tensor) -> th.Tensor:
    return phrases.gather(1, (phrases.count_nonzero(1) - 1).clamp(min=0).unsqueeze(1)).squeeze(1)
