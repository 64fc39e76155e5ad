"""What the actor-critic and the Q policy share: their body, their memory and `predict`."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import torch as th
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule

from tw_envs import ActionSpace
from tw_envs.common.checks import one_of, whole_number

from ..buffers.episodes import Arrays
from ..networks.body import ENCODERS, Body, Thought
from ..networks.reading import Inputs, vocabulary_of
from ..networks.trail import Tally, Trail

State = tuple[NDArray[Any], ...]  # the LSTM's memory, then the trail's tally; a row for each env


class Perception(NamedTuple):
    inputs: Arrays  # the observations, with what the agent remembered before them
    tally: State


def as_batch(observation: Any) -> tuple[Arrays, bool]:
    """What `predict` was given, with a row for each env; and whether it had rows already."""
    if not isinstance(observation, dict):
        raise ValueError(
            f"predict takes the observation, a dict, and got a {type(observation).__name__}: "
            "Gymnasium's reset gives a pair, as in `observation, info = env.reset()`."
        )
    return {key: np.atleast_2d(part) for key, part in observation.items()}, np.ndim(observation["text"]) == 2


class NetworkPolicy(BasePolicy):
    """The options of both policies, given through `policy_kwargs`.

    encoder: "compact", "lstm" or "qanet". `features_extractor_class` puts one's own in its place.
    width: units of the shared layer.
    memory: units of an LSTM over the episode's steps, or 0 for none.
    trail: also read a tally of the words used in each place so far.
    plain_heads: heads read the shared layer directly, with Xavier weights, as in Yuan et al. (2018).
    """

    action_space: ActionSpace

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        *,
        encoder: str = "compact",
        width: int = 64,
        memory: int = 0,
        trail: bool = False,
        plain_heads: bool = False,
        features_extractor_class: type[BaseFeaturesExtractor] | None = None,
        features_extractor_kwargs: dict[str, Any] | None = None,
        optimizer_class: type[th.optim.Optimizer] = th.optim.Adam,
        optimizer_kwargs: dict[str, Any] | None = None,
    ) -> None:
        vocabulary = vocabulary_of(observation_space)
        if not isinstance(action_space, ActionSpace):
            raise ValueError(
                f"The action space {action_space} is not that of a tw-envs game: keep its actions as they are."
            )
        # Not super(): ActorCriticPolicy would build networks that are never used.
        BasePolicy.__init__(
            self,
            observation_space,
            action_space,
            features_extractor_class or ENCODERS[one_of("encoder", encoder, ENCODERS)],
            features_extractor_kwargs,
            optimizer_class=optimizer_class,
            optimizer_kwargs=optimizer_kwargs,
        )
        self.vocabulary = vocabulary
        self.memory = whole_number("memory", memory, 0)
        self.plain_heads = plain_heads
        self.trail = Trail(vocabulary) if trail else None
        trail_size = int(np.prod(self.trail.shape)) if self.trail else 0
        self.body = Body(
            observation_space, self.make_features_extractor(), whole_number("width", width, 1), memory, trail_size
        )

    def make_heads_plain(self, layers: th.nn.ModuleList, heads: Iterable[Any]) -> None:
        """Drop each head's own hidden layer. The LSTM encoder's faint features need the larger weights."""
        for slot in range(len(layers)):
            layers[slot] = th.nn.Identity()
        for linear in (self.body.shared, *(head.direct for head in heads)):
            th.nn.init.xavier_uniform_(linear.weight)
            th.nn.init.zeros_(linear.bias)

    def make_optimizer(self, lr_schedule: Schedule) -> None:
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        if self.optimizer_class is th.optim.Adam:
            options.setdefault("fused", True)  # our networks have many small tensors
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    @abstractmethod
    def choose(self, thought: Thought, mask: th.Tensor, deterministic: bool) -> th.Tensor: ...

    def think(self, inputs: Inputs) -> Thought:
        if (self.memory and not {"hidden", "first"} & inputs.keys()) or (self.trail and "trail" not in inputs):
            raise ValueError(
                "This learner does not carry a policy's memory: train `memory` and `trail` with "
                "tw_agents.WordPPO, REINFORCE or WordDQN."
            )
        return self.body(inputs)

    def perceive(self, observations: Arrays, state: State | None, starts: NDArray[np.bool_] | None) -> Perception:
        """Bring the memory up to these observations, clearing it where an episode starts. `state` is unchanged."""
        inputs, n_envs = dict(observations), len(observations["text"])
        if state is None:
            state = (np.zeros((n_envs, 2 * self.memory), np.float32), *(self.trail.blank(n_envs) if self.trail else ()))
        hidden, *tally = (np.array(part) for part in state)
        if starts is not None and (self.memory or self.trail):
            for part in (hidden, *tally):
                part[np.asarray(starts, np.bool_).reshape(n_envs)] = 0
        if self.memory:
            inputs["hidden"] = hidden
        if self.trail:
            inputs["trail"] = self.trail.advance(Tally(*tally), observations["text"])
        return Perception(inputs, tuple(tally))

    def with_trail(self, episode: Arrays) -> Arrays:
        """Someone else's episode, with the trail that this policy would have kept of it."""
        if self.trail is None:
            return episode
        tally = self.trail.blank(1)
        return {**episode, "trail": np.concatenate([self.trail.advance(tally, text[None]) for text in episode["text"]])}

    def for_env(self, actions: Any) -> Any:
        """The heads give a column for each slot, even where the action is a single number."""
        return actions.reshape(-1, *(self.action_space.shape or ()))

    def as_tensors(self, arrays: Arrays) -> Inputs:
        device = self.device
        return {key: th.as_tensor(array, device=device) for key, array in arrays.items()}

    @th.no_grad()
    def consider(self, perception: Perception) -> tuple[Thought, th.Tensor, State]:
        """One step of thought, with the action mask and the state that it leaves."""
        inputs = self.as_tensors(perception.inputs)
        thought = self.think(inputs)
        return thought, inputs["action_mask"], (thought.hidden.cpu().numpy(), *perception.tally)

    @th.no_grad()
    def predict(
        self,
        observation: NDArray[Any] | Arrays,
        state: State | None = None,
        episode_start: NDArray[Any] | None = None,
        deterministic: bool = False,
    ) -> tuple[NDArray[Any], State | None]:
        observations, is_batch = as_batch(observation)
        self.set_training_mode(False)
        thought, mask, state = self.consider(self.perceive(observations, state, episode_start))
        actions = self.for_env(self.choose(thought, mask, deterministic).cpu().numpy())
        return actions if is_batch else actions[0], state if self.memory or self.trail else None

    def _predict(self, observation: Any, deterministic: bool = False) -> th.Tensor:
        return self.for_env(self.choose(self.think(observation), observation["action_mask"], deterministic))

    def set_training_mode(self, mode: bool) -> None:
        if mode != self.training:  # walking every module on each step would cost a tenth of it
            self.train(mode)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {
            "observation_space": self.observation_space,
            "action_space": self.action_space,
            "lr_schedule": self._dummy_schedule,
            "width": self.body.width,
            "memory": self.memory,
            "trail": self.trail is not None,
            "plain_heads": self.plain_heads,
            "features_extractor_class": self.features_extractor_class,
            "features_extractor_kwargs": self.features_extractor_kwargs,
            "optimizer_class": self.optimizer_class,
            "optimizer_kwargs": self.optimizer_kwargs,
        }
