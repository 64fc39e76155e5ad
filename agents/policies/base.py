"""What every policy is: memories, a network that reads a step, and heads that choose."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
import torch as th
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import PyTorchObs

from tw_envs import ActionSpace, UsageError
from tw_envs.common.checks import parameters_of

from ..losses.auxiliary import AuxiliaryLoss
from ..nn.answer import AnswerNetwork
from ..nn.memory.base import Memory, blank_state
from ..nn.shapes import Steps
from ..nn.tokens import vocabulary_of
from ..rollouts.collector import decide
from ..rollouts.transfer import Arrays, download, require_finite, upload

State = tuple[NDArray[np.generic], ...]  # the memories' tensors, each with a row for each env


def as_batch(observation: object) -> tuple[Arrays, bool]:
    """What `predict` was given, with a row for each env; and whether it had rows already."""
    if not isinstance(observation, dict):
        raise UsageError(
            f"predict takes the observation, a dict, and got a {type(observation).__name__}: "
            "Gymnasium's reset gives a pair, as in `observation, info = env.reset()`."
        )
    is_batch = np.ndim(observation["text"]) == 2
    return {
        key: np.asarray(part) if is_batch else np.asarray(part)[None] for key, part in observation.items()
    }, is_batch


class TextPolicy(BasePolicy):
    """`predict` is the only method that meets NumPy. The others take observations with what `memories` add."""

    action_space: ActionSpace
    answerer: AnswerNetwork | None
    memories: tuple[Memory, ...]  # an LSTM comes first, so that its output is at the front of `predict`'s state
    memory: int  # that LSTM's units, or 0
    _arguments: dict[str, Any]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        """Keeps the constructor's arguments, from which a saved policy is built again."""
        policy = super().__new__(cls)
        vars(policy)["_arguments"] = dict(zip(parameters_of(cls), args, strict=False)) | kwargs
        return policy

    def __init__(self, observation_space: spaces.Space, action_space: spaces.Space, **options: Any) -> None:
        vocabulary = vocabulary_of(observation_space)
        if not isinstance(action_space, ActionSpace):
            raise UsageError(
                f"The action space {action_space} is not that of a tw-envs game: keep its actions as they are."
            )
        # Not super(): ActorCriticPolicy would build networks that are never used.
        BasePolicy.__init__(self, observation_space, action_space, **options)
        self.vocabulary, self.answerer = vocabulary, None

    @abstractmethod
    def act(self, inputs: Steps, deterministic: bool = False) -> Steps:
        """`action`, with a column for each slot; its `score`; and the state that it leaves in a learned memory."""

    def act_at_random(self, inputs: Steps) -> Steps:
        """Any word on offer in each slot."""
        scores = th.rand_like(inputs["action_mask"], dtype=th.float32) + (inputs["action_mask"] != 0)
        return {"action": self.best_words(scores), "score": th.zeros_like(scores[:, 0])}

    def best_words(self, scores: th.Tensor) -> th.Tensor:
        """From a score for each word of all slots."""
        return th.stack([scores[:, columns].argmax(1) for columns in self.action_space.columns], 1)

    @property
    def is_recurrent(self) -> bool:
        """Whether it carries a state from step to step: memory, a trail or a journal."""
        return bool(self.memories)

    def all_losses(self) -> list[AuxiliaryLoss]:
        """Every auxiliary loss that the policy holds."""
        return []

    def for_env(self, actions: Any) -> Any:
        """The heads give a column for each slot, even where the action is a single number."""
        return actions.reshape(-1, *(self.action_space.shape or ()))

    @th.no_grad()
    def predict(
        self,
        observation: NDArray[np.generic] | Arrays,
        state: State | None = None,
        episode_start: NDArray[np.bool_] | None = None,
        deterministic: bool = False,
    ) -> tuple[NDArray[np.int64], State | None]:
        """As SB3's `predict`. Pass the state back in, with `episode_start`, if the policy `is_recurrent`."""
        observations, is_batch = as_batch(observation)
        self.set_training_mode(False)
        count, device = len(observations["text"]), self.device
        tensors = blank_state(self.memories, count, device)
        if state is not None:
            tensors = {name: th.as_tensor(part, device=device) for name, part in zip(tensors, state, strict=False)}
        starts = np.zeros(count, np.bool_) if episode_start is None else np.asarray(episode_start, np.bool_)
        flags = {"starts": starts.reshape(count)} | ({} if self.answerer is None else {"is_last": np.full(count, True)})
        how = {"deterministic": deterministic}
        _, chosen, tensors = decide(self, upload(observations, device), tensors, upload(flags, device), how)
        arrays = download(chosen)
        require_finite(arrays["score"], "output")
        actions = self.for_env(arrays.get("sent", arrays["action"]))
        return actions if is_batch else actions[0], tuple(download(tensors).values()) or None

    def _predict(self, observation: PyTorchObs, deterministic: bool = False) -> th.Tensor:
        assert isinstance(observation, dict)
        actions = self.act(observation, deterministic)["action"]
        if self.answerer is not None:
            actions = self.answerer.fill(actions, observation, th.ones_like(actions[:, 0], dtype=th.bool))
        return self.for_env(actions)

    def require_state(self, inputs: Steps) -> None:
        """A batch of sequences may start from an empty memory, but single steps may not."""
        for memory in self.memories:
            if not any(name in inputs for name in memory.evidence):
                raise UsageError(
                    "This policy has a recurrent state, which only `predict` and our learners carry: train `memory`, "
                    "`trail` and `journal` with tw_agents.WordPPO, REINFORCE or WordDQN."
                )

    def _get_constructor_parameters(self) -> dict[str, Any]:
        answerer = {} if self.answerer is None else {"answerer": self.answerer.options}  # it may have come later
        return self._arguments | {"lr_schedule": self._dummy_schedule, **answerer}

    def set_training_mode(self, mode: bool) -> None:
        if mode != self.training:  # walking every module on each step would cost a tenth of it
            self.train(mode)
