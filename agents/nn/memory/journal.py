"""What an agent in a game of choices has read and tried so far, kept from its own observations alone.

The rules know nothing of any one game. What the notes and the counts are good for is for the network to learn.
"""

import torch as th
from gymnasium import spaces

from tw_envs import ChoiceSpace, UsageError, Vocabulary

from ..shapes import Steps, pick
from ..tokens import COMMAND, FEEDBACK, hash_weights, offered_commands, sections_of, token_ids, trimmed
from .base import Memory
from .places import PlaceKeys

NOTES_LENGTH = 160
_STEPS = 128  # remembered at once; the oldest gives way
# For each candidate: how often it was tried in this place and anywhere, how many steps ago it was last tried here,
# how often the place that it then led to has been entered, and how many steps ago the agent was last there.
TRIES = 5


class Journal(Memory):
    """Adds three parts to an observation.

    `notes`: the longest reply of the episode so far, cut to `NOTES_LENGTH` tokens.
    `tries`: `TRIES` counts for each candidate, which are 0 where they do not apply.
    `way_in`: the last word of the command that first led to this place.
    """

    evidence, is_learned = ("tries",), False
    weights: th.Tensor

    def __init__(self, vocabulary: Vocabulary, action_space: spaces.Space) -> None:
        super().__init__()
        if not isinstance(action_space, ChoiceSpace):
            raise UsageError("A journal counts whole commands, and this game's are made word by word: give trail=True.")
        self.place_keys = PlaceKeys(vocabulary)
        self.register_buffer("weights", hash_weights(action_space.command_length), persistent=False)
        self.layout = {
            "longest_reply": ((NOTES_LENGTH,), th.int16),
            "reply_length": ((), th.long),  # before it was cut
            # For each step, the newest first: where the agent was, the command that it had given, and its last word.
            "places": ((_STEPS,), th.long),
            "commands": ((_STEPS,), th.long),
            "last_words": ((_STEPS,), th.int16),
        }

    def recall(self, state: Steps, observations: Steps) -> Steps:
        text = token_ids(observations["text"])
        sections = sections_of(text)
        self._keep_longest(state, text, (sections >= FEEDBACK) & (text > Vocabulary.separator_id))
        command = (text * (sections == COMMAND))[:, : len(self.weights)]
        newest = {
            "places": self.place_keys(text, sections).unsqueeze(1),
            "commands": (command * self.weights[: command.shape[1]]).sum(1, keepdim=True),
            "last_words": command.gather(1, (command.count_nonzero(1) - 1).clamp(min=0).unsqueeze(1)).short(),
        }
        for name, entry in newest.items():
            state[name] = th.cat([entry, state[name][:, :-1]], 1)
        ages = th.arange(_STEPS, device=text.device)
        first_here = ((state["places"] == newest["places"]) * ages).amax(1, keepdim=True)
        return {
            "notes": state["longest_reply"],
            "tries": self._tries(state, observations),
            "way_in": state["last_words"].gather(1, first_here),
        }

    @staticmethod
    def _keep_longest(state: Steps, text: th.Tensor, in_reply: th.Tensor) -> None:
        counted = in_reply.cumsum(1)
        places = (counted * in_reply).clamp(max=NOTES_LENGTH + 1)  # the first and the last take what is left out
        reply = text.new_zeros((len(text), NOTES_LENGTH + 2)).scatter_(1, places, text)[:, 1:-1].short()
        is_longer = counted[:, -1] > state["reply_length"]
        state["longest_reply"] = reply.where(is_longer.unsqueeze(1), state["longest_reply"])
        state["reply_length"] = th.maximum(counted[:, -1], state["reply_length"])

    def _tries(self, state: Steps, observations: Steps) -> th.Tensor:
        mask, places = observations["action_mask"], trimmed(state["places"], at_least=2)
        # Column i stands for the command that was given i + 1 steps ago.
        origins, targets = places[:, 1:], places[:, :-1]
        commands = state["commands"][:, : targets.shape[1]].where(origins != 0, -1)
        offered, envs, candidates = offered_commands(observations)
        tried = commands.index_select(0, envs) == (candidates * self.weights).sum(1, keepdim=True)
        ever = pick(tried.any(1), among=offered.real)
        tried, envs = tried.index_select(0, ever.at), envs.take(ever.at)
        origins, targets = origins.index_select(0, envs), targets.index_select(0, envs)

        here = tried & (origins == targets[:, :1])
        was_here, latest = here.max(1)
        target = targets.gather(1, latest.unsqueeze(1))
        leads_away = was_here & (target != targets[:, :1]).squeeze(1)
        left_target = (origins == target) & (targets != target)
        counts = [
            here.sum(1),
            tried.sum(1),
            (latest + 1) * was_here,
            left_target.sum(1) * leads_away,
            (left_target.max(1).indices + 1) * leads_away,
        ]
        tries = ever._replace(at=offered.at.take(ever.at)).spread(th.stack(counts, 1).byte(), mask.numel())
        return tries.view(*mask.shape, TRIES)
