"""Our encoder. It reads the text only around the words that an action can use."""

import torch as th
from gymnasium import spaces
from torch import nn
from torch.nn import functional as F

from tw_envs import Vocabulary
from tw_envs.common.checks import checked

from ..memory.trail import PLACE_CHANNELS, trail_words
from ..shapes import Steps, max_by, pick, runs, sum_by
from ..sizes import Width
from ..tokens import (
    COMMAND,
    DESCRIPTION,
    FEEDBACK,
    NAME_GROUPS,
    membership,
    occurs_in,
    sections_of,
    shared_rows,
    token_ids,
    vocabulary_of,
)
from .base import Encoder, Mentions, Reading
from .matching import ChoiceFeatures

_REACH = 3  # tokens read on each side of a mention
_STOPS = (".", "!", "?", "=-", "<|>", "<pad>")


class TextExtractor(Encoder):
    """The encoder of the `fast` presets, and a features extractor for any SB3 policy.

    It reads around the words of all the vocabulary's groups but `verb`, or around every word if there is no such group.
    Match feature: each name carries a flag that tells whether it occurs in the goal.
    Name invariance: all modifiers share one vector, and so do all made-up names. Household nouns share one
    too, plus a part of their own that starts at zero, so a noun that training never showed reads as any noun.

    In a game of choices it adds what `MatchingExtractor` finds, with a score for each action, so that a stock policy
    can tell the candidates apart. Our own policies leave that to their heads.

    :param observation_space: That of a tw-envs game.
    :param embedding_dim: The size of a word's vector.
    :param mention_dim: Features for each place where a word that an action can use stands.
    """

    shared_row: th.Tensor
    is_noun: th.Tensor
    is_name: th.Tensor
    is_mention: th.Tensor
    is_stop: th.Tensor
    trail_column: th.Tensor
    window: th.Tensor
    bag_scales: th.Tensor
    least_scales: th.Tensor

    @checked
    def __init__(self, observation_space: spaces.Space, embedding_dim: Width = 24, mention_dim: Width = 48) -> None:
        vocabulary = vocabulary_of(observation_space)
        assert isinstance(observation_space, spaces.Dict)
        reads_candidates = getattr(observation_space.get("candidates"), "command_length", None)
        choices = ChoiceFeatures(observation_space) if reads_candidates else None
        super().__init__(observation_space, 3 * embedding_dim + 2 * mention_dim + (choices.size if choices else 0))
        self.mention_dim, self.choices = mention_dim, choices
        for name, table in _word_tables(vocabulary).items():
            self.register_buffer(name, table, persistent=False)
        self.register_buffer("window", th.arange(-_REACH, _REACH + 1), persistent=False)
        self.register_buffer("bag_scales", th.tensor([[0.5], [1], [1]]), persistent=False)  # the goal's is first
        self.register_buffer("least_scales", 1 / self.bag_scales, persistent=False)

        self.embedding = nn.Parameter(0.3 * th.randn(len(vocabulary), embedding_dim))
        self.noun_identity = nn.Parameter(th.zeros(len(vocabulary), embedding_dim))
        self.match = nn.Parameter(th.randn(embedding_dim))
        self.from_window = nn.Linear(len(self.window) * embedding_dim, mention_dim)
        self.from_goal = nn.Linear(embedding_dim, mention_dim, bias=False)
        self.from_trail = nn.Linear(PLACE_CHANNELS, mention_dim, bias=False)
        self.from_self = nn.Linear(mention_dim, mention_dim)
        self.from_sentence = nn.Linear(mention_dim, mention_dim, bias=False)

    def read(self, inputs: Steps) -> Reading:
        goal, text = token_ids(inputs["goal"]), F.pad(token_ids(inputs["text"]), (_REACH, _REACH))
        (batch, width), size = text.shape, len(self.embedding)
        sections, in_goal = sections_of(text), occurs_in(goal * self.is_name.take(goal), size)
        # Rows past the vocabulary's size hold each word's vector with the match flag set.
        vectors = th.addcmul(self.embedding.index_select(0, self.shared_row), self.noun_identity, self.is_noun)
        table, words = th.cat([vectors, vectors + self.match]), text.add(in_goal.gather(1, text), alpha=size)

        # The goal, the command and the feedback are each read as a bag of words.
        is_feedback, is_loose = sections >= FEEDBACK, (text > Vocabulary.separator_id) & (sections != DESCRIPTION)
        loose = pick(th.cat([goal != 0, is_loose], 1))
        kinds = F.pad(is_feedback.byte() + 1, (goal.shape[1], 0))
        bag_of = kinds.take(loose.at).add(loose.at // kinds.shape[1], alpha=3)
        sizes = table.new_zeros(3 * batch).index_add_(0, bag_of, loose.only_real(table.new_ones(len(bag_of))))
        bags = sum_by(table, th.cat([goal, words], 1).take(loose.at), bag_of, 3 * batch, loose.real).view(batch, 3, -1)
        bags = bags / (sizes.view(batch, 3, 1).sqrt() * self.bag_scales).clamp(min=self.least_scales)

        at, real = pick(self.is_mention.take(text) & (sections != COMMAND))
        rows, tokens = at // width, text.take(at)
        windows = words.take((at.unsqueeze(1) + self.window).clamp_(max=words.numel() - 1))
        features = self.from_window(table.index_select(0, windows.flatten()).view(-1, self.from_window.in_features))
        features = features + self.from_goal(bags[:, 0]).index_select(0, rows)
        if "trail" in inputs:
            features = features + self.from_trail(self._uses(inputs["trail"], rows, tokens))
        features = features.relu_()
        # Each mention sees the others of its sentence: a holder and what it holds can stand far apart.
        sentences, sentence_of = runs(self.is_stop.take(text).flatten().cumsum(0).take(at))
        context = self.from_sentence(max_by(features, sentence_of, len(sentences), real)).index_select(0, sentence_of)
        features = features + self.from_self(features).add_(context).relu_()

        by_section = max_by(features, is_feedback.take(at).add(rows, alpha=2), 2 * batch, real)
        choices = [self.choices(inputs)] if self.choices else []
        summary = th.cat([bags.view(batch, -1), by_section.reshape(batch, -1), *choices], 1)
        return Reading(summary, Mentions(rows, tokens, text.take(at - 1), features, real))

    def _uses(self, trail: th.Tensor, rows: th.Tensor, tokens: th.Tensor) -> th.Tensor:
        """What the trail says of each mention's word in this place. It tallies no names, which get column 0."""
        by_word = F.pad(trail[:, :PLACE_CHANNELS].mT, (0, 0, 1, 0))
        return by_word.flatten(0, 1).index_select(0, rows * by_word.shape[1] + self.trail_column.take(tokens))


def without_candidates(observation_space: spaces.Space) -> spaces.Space:
    """The space for which `TextExtractor` leaves the candidates unread."""
    assert isinstance(observation_space, spaces.Dict)
    return spaces.Dict([(key, part) for key, part in observation_space.items() if key != "candidates"])


def _word_tables(vocabulary: Vocabulary) -> dict[str, th.Tensor]:
    usable = [group for group in vocabulary.groups if group != "verb"]
    names = [group for group in usable if group not in ("keyword", "answer")]
    any_word = th.arange(len(vocabulary)) > Vocabulary.separator_id
    trail_column, tallied = th.zeros(len(vocabulary), dtype=th.long), trail_words(vocabulary)
    trail_column[tallied] = th.arange(1, len(tallied) + 1)
    return {
        "shared_row": shared_rows(vocabulary, *NAME_GROUPS),
        "is_noun": membership(vocabulary, "noun").unsqueeze(1).float(),
        "is_name": membership(vocabulary, *names) if usable else any_word,
        "is_mention": membership(vocabulary, *usable) if usable else any_word,
        "is_stop": th.tensor([word in _STOPS for word in vocabulary.words]),
        "trail_column": trail_column,
    }
