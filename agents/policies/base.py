"""What the actor-critic and the Q policy share: their body, their recurrent state and `predict`."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
import torch as th
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule

from tw_envs import ActionSpace
from tw_envs.common.checks import Among, UsageError, check_arguments, checked, refusal

from ..buffers.episodes import Arrays
from ..networks.answer import AnswerNetwork
from ..networks.body import ENCODERS, Body, Latent
from ..networks.encoders.compact import TextExtractor
from ..networks.journal import Entries, Journal
from ..networks.reading import Inputs, as_tensors, vocabulary_of, without_command_length
from ..networks.sizes import OptionalWidth, Width
from ..networks.trail import Tally, Trail
from .auxiliary_loss import AuxiliaryLoss, MakeLoss

State = tuple[
    NDArray[np.generic], ...
]  # the LSTM's memory, the trail's tally and the journal's entries; a row for each env

_NO_LAYERS = "the shared layer is one ReLU layer of `width` units, and deeper ones go in a `features_extractor_class`"
# What SB3's own policies take or have and ours do not, with what to do instead.
_IN_PLACE_OF = {
    "net_arch": _NO_LAYERS,
    "activation_fn": _NO_LAYERS,
    "share_features_extractor": "all heads share one encoder",
    "ortho_init": "layers keep torch's initial weights, or Xavier's with `plain_heads`",
    "mlp_extractor": "`extract_latent(obs).shared` gives the shared layer",
    "action_net": "`get_distribution(obs)` gives the actions' probabilities",
    "value_net": "`predict_values(obs)` gives the values",
    "q_net": "`policy.q_values(policy(obs))` gives a Q-value for each word",
}


class RecurrentInputs(NamedTuple):
    inputs: Arrays  # the observations, with the `hidden` state, the trail and the journal that the agent brings
    tally: State


def as_batch(observation: object) -> tuple[Arrays, bool]:
    """What `predict` was given, with a row for each env; and whether it had rows already."""
    if not isinstance(observation, dict):
        raise UsageError(
            f"predict takes the observation, a dict, and got a {type(observation).__name__}: "
            "Gymnasium's reset gives a pair, as in `observation, info = env.reset()`."
        )
    return {key: np.atleast_2d(part) for key, part in observation.items()}, np.ndim(observation["text"]) == 2


def checked_policy_kwargs(policy_class: type, given: Mapping[str, object]) -> dict[str, Any]:
    """Refuses what the policy does not take, and says what to do in place of SB3's usual options."""
    for name in given.keys() & _IN_PLACE_OF.keys():
        raise refusal(name, given[name], f"leave it out, since {_IN_PLACE_OF[name]}")
    supplied = ["observation_space", "action_space", "lr_schedule"]
    return check_arguments(policy_class, given, kind="policy option", without=supplied)


class NetworkPolicy(BasePolicy):
    """The options that `WordPolicy` and `WordQPolicy` share, given through `policy_kwargs`.

    :param observation_space: That of a tw-envs game.
    :param action_space: That of a tw-envs game.
    :param encoder: "compact", "matching" for games of choices, or the papers' "lstm" or "qanet".
    :param width: Units of the shared layer.
    :param memory: Units of an LSTM over the episode's steps, or 0 for none.
    :param trail: Also read a tally of the words used in each place so far.
    :param journal: In a game of choices, also read the longest reply so far and how often each candidate was tried.
        It needs the "matching" encoder.
    :param plain_heads: Heads read the shared layer directly, with Xavier weights, as in Yuan et al. (2018).
    :param features_extractor_class: An encoder of one's own, in place of `encoder`.
    :param features_extractor_kwargs: The encoder's arguments.
    :param optimizer_class: A torch optimiser.
    :param optimizer_kwargs: Its arguments. Adam keeps torch's `eps` of 1e-8, where SB3's actor-critics set 1e-5.
    :param auxiliary_losses: Set by the learner's argument of that name.
    :param answerer: The arguments of the network that fills the answer slot. `Answerer` sets it.
    """

    action_space: ActionSpace
    answerer: AnswerNetwork | None
    learner_adds_losses = False  # stock learners have no hook for auxiliary losses

    @checked
    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        *,
        encoder: Annotated[str, Among(ENCODERS)] = "compact",
        width: Width = 64,
        memory: OptionalWidth = 0,
        trail: bool = False,
        journal: bool = False,
        plain_heads: bool = False,
        features_extractor_class: type[BaseFeaturesExtractor] | None = None,
        features_extractor_kwargs: Mapping[str, object] | None = None,
        optimizer_class: type[th.optim.Optimizer] = th.optim.Adam,
        optimizer_kwargs: Mapping[str, object] | None = None,
        auxiliary_losses: Sequence[MakeLoss] = (),
        answerer: Mapping[str, object] | None = None,
    ) -> None:
        vocabulary = vocabulary_of(observation_space)
        if not isinstance(action_space, ActionSpace):
            raise UsageError(
                f"The action space {action_space} is not that of a tw-envs game: keep its actions as they are."
            )
        extractor = features_extractor_class or ENCODERS[encoder]
        # Not super(): ActorCriticPolicy would build networks that are never used.
        BasePolicy.__init__(
            self,
            observation_space,
            action_space,
            extractor,
            check_arguments(
                extractor, features_extractor_kwargs or {}, kind="encoder option", without=["observation_space"]
            ),
            optimizer_class=optimizer_class,
            optimizer_kwargs=check_arguments(
                optimizer_class, optimizer_kwargs or {}, kind="optimizer option", without=["params"]
            ),
        )
        self.vocabulary, self.memory, self.plain_heads = vocabulary, memory, plain_heads
        self.trail = Trail(vocabulary) if trail else None
        trail_size = int(np.prod(self.trail.shape)) if self.trail else 0
        self.body = Body(observation_space, self.make_features_extractor(), width, memory, trail_size)
        self.journal = Journal(vocabulary, action_space) if journal else None
        if journal and not self.body.candidate_dim:
            raise refusal("journal", journal, "give encoder='matching' too, since no other reads it, or journal=False")
        del self.features_extractor  # `__getattr__` gives the body's, which is stored under that name alone
        self._loss_makers = list(auxiliary_losses)
        self.auxiliary_losses = th.nn.ModuleList(map(self._make_loss, auxiliary_losses))
        self.answerer, self._answerer_options = None, answerer

    def __getattr__(self, name: str) -> Any:
        if name in ("features_extractor", "pi_features_extractor", "vf_features_extractor"):
            return self.body.encoder
        if name in _IN_PLACE_OF:
            raise AttributeError(f"{type(self).__name__} has no {name}: {_IN_PLACE_OF[name]}.")
        return super().__getattr__(name)

    @property
    def is_recurrent(self) -> bool:
        """Whether it carries a state from step to step: memory, a trail or a journal."""
        return bool(self.memory or self.trail or self.journal)

    def make_features_extractor(self) -> BaseFeaturesExtractor:
        """Our heads read the candidates themselves, so `TextExtractor` need not."""
        space = self.observation_space
        if issubclass(self.features_extractor_class, TextExtractor):
            space = without_command_length(space)
        return self.features_extractor_class(space, **self.features_extractor_kwargs)

    def _make_loss(self, make: MakeLoss) -> AuxiliaryLoss:
        if isinstance(make, th.nn.Module):
            raise refusal(
                "auxiliary_losses", [type(make).__name__ + "(...)"], "give the class, which the policy builds"
            )
        with th.random.fork_rng(devices=[]):  # so that the other layers start as they would without it
            loss = make(self.observation_space, self.action_space, self.body.width)
        if not isinstance(loss, AuxiliaryLoss) or loss.reads not in ("steps", "episodes"):
            raise refusal("auxiliary_losses", make, "give a subclass of AuxiliaryLoss that reads 'steps' or 'episodes'")
        return loss

    def all_losses(self) -> list[AuxiliaryLoss]:
        """Every auxiliary loss that the policy holds."""
        return [loss for loss in self.auxiliary_losses if isinstance(loss, AuxiliaryLoss)]

    def make_heads_plain(self, layers: th.nn.ModuleList, heads: Iterable[Any]) -> None:
        """Drop each head's own hidden layer. The LSTM encoder's faint features need the larger weights."""
        for slot in range(len(layers)):
            layers[slot] = th.nn.Identity()
        for linear in (self.body.shared, *(head.direct for head in heads)):
            th.nn.init.xavier_uniform_(linear.weight)
            th.nn.init.zeros_(linear.bias)

    def make_optimizer(self, lr_schedule: Schedule) -> None:
        """Ends the constructor. The answerer comes last, as it does when `Answerer` adds it, and has its own."""
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        if self.optimizer_class is th.optim.Adam:
            options.setdefault("fused", True)  # our networks have many small tensors
        trained = [weight for name, weight in self.named_parameters() if not name.startswith("answerer.")]
        self.optimizer = self.optimizer_class(trained, **options)
        if self._answerer_options is not None and self.answerer is None:
            given = check_arguments(AnswerNetwork, self._answerer_options, kind="answerer option")
            self.answerer = AnswerNetwork(self.observation_space, self.action_space, **given)

    @abstractmethod
    def choose(self, latent: Latent, mask: th.Tensor, deterministic: bool) -> th.Tensor:
        """Actions for a batch, with a column for each slot."""

    def extract_features(self, obs: PyTorchObs, features_extractor: BaseFeaturesExtractor | None = None) -> th.Tensor:
        """What the encoder makes of a batch of observations, before the shared layer."""
        assert isinstance(obs, dict)
        return self.body.read(obs, features_extractor).summary

    def extract_latent(self, inputs: Inputs) -> Latent:
        """The shared layer for a batch of steps. `Body` says what a recurrent policy needs beside observations."""
        lacks_records = (self.trail and "trail" not in inputs) or (self.journal and "tries" not in inputs)
        if lacks_records or (self.memory and not {"hidden", "first"} & inputs.keys()):
            raise UsageError(
                "This policy has a recurrent state, which only `predict` and our learners carry: train `memory`, "
                "`trail` and `journal` with tw_agents.WordPPO, REINFORCE or WordDQN."
            )
        return self.body(inputs)

    def with_state(
        self, observations: Arrays, state: State | None, episode_starts: NDArray[np.bool_] | None
    ) -> RecurrentInputs:
        """Bring the state up to these observations, clearing it where an episode starts. `state` is unchanged."""
        inputs, n_envs = dict(observations), len(observations["text"])
        if state is None:
            blanks = [part for record in (self.trail, self.journal) if record for part in record.blank(n_envs)]
            state = (np.zeros((n_envs, 2 * self.memory), np.float32), *blanks)
        hidden, *tally = (np.array(part) for part in state)
        if episode_starts is not None and self.is_recurrent:
            for part in (hidden, *tally):
                part[np.asarray(episode_starts, np.bool_).reshape(n_envs)] = 0
        if self.memory:
            inputs["hidden"] = hidden
        if self.trail:
            inputs["trail"] = self.trail.advance(Tally._make(tally[: len(Tally._fields)]), observations["text"])
        if self.journal:
            inputs |= self.journal.advance(Entries._make(tally[-len(Entries._fields) :]), observations)
        return RecurrentInputs(inputs, tuple(tally))

    def with_trail(self, episode: Arrays) -> Arrays:
        """Someone else's episode, with the trail and the journal that this policy would have kept of it."""
        if not self.trail and not self.journal:
            return episode
        steps, state = [], None
        for time in range(len(episode["text"])):
            step = self.with_state({key: part[time : time + 1] for key, part in episode.items()}, state, None)
            steps.append(step.inputs)
            state = (np.zeros((1, 0), np.float32), *step.tally)
        return {key: np.concatenate([step[key] for step in steps]) for key in steps[0] if key != "hidden"}

    def for_env(self, actions: Any) -> Any:
        """The heads give a column for each slot, even where the action is a single number."""
        return actions.reshape(-1, *(self.action_space.shape or ()))

    def as_tensors(self, arrays: Arrays) -> Inputs:
        return as_tensors(arrays, self.device)

    @th.no_grad()
    def forward_step(
        self, step: RecurrentInputs, envs: NDArray[np.bool_] | slice = slice(None)
    ) -> tuple[Latent, th.Tensor, State]:
        """The shared layer and action mask of these envs, and the state that the step leaves in all."""
        inputs = self.as_tensors({key: part[envs] for key, part in step.inputs.items()})
        latent = self.extract_latent(inputs)
        hidden = np.zeros((len(step.inputs["text"]), 2 * self.memory), np.float32)
        hidden[envs] = latent.hidden.cpu().numpy()
        return latent, inputs["action_mask"], (hidden, *step.tally)

    think, perceive, consider = extract_latent, with_state, forward_step  # their names in release 0.1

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
        latent, mask, state = self.forward_step(self.with_state(observations, state, episode_start))
        actions = self.for_env(self.choose(latent, mask, deterministic).cpu().numpy())
        if self.answerer is not None:
            actions = self.answerer.fill(actions, observations)
        return actions if is_batch else actions[0], state if self.is_recurrent else None

    def _predict(self, observation: PyTorchObs, deterministic: bool = False) -> th.Tensor:
        assert isinstance(observation, dict)
        actions = self.choose(self.extract_latent(observation), observation["action_mask"], deterministic)
        if self.answerer is not None:
            arrays = {key: part.cpu().numpy() for key, part in observation.items()}
            actions = actions.new_tensor(self.answerer.fill(actions.cpu().numpy(), arrays))
        return self.for_env(actions)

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
            "journal": self.journal is not None,
            "plain_heads": self.plain_heads,
            "features_extractor_class": self.features_extractor_class,
            "features_extractor_kwargs": self.features_extractor_kwargs,
            "optimizer_class": self.optimizer_class,
            "optimizer_kwargs": self.optimizer_kwargs,
            "auxiliary_losses": self._loss_makers,
            "answerer": None if self.answerer is None else self.answerer.options,
        }
