"""What the actor-critic and the Q policy share: their body, their memories and their auxiliary losses."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

import torch as th
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule

from tw_envs.common.checks import Among, check_arguments, checked, refusal

from ..losses.auxiliary import AuxiliaryLoss, MakeLoss
from ..nn.answer import AnswerNetwork
from ..nn.body import ENCODERS, Body, Latent
from ..nn.encoders.compact import TextExtractor, without_candidates
from ..nn.memory.journal import Journal
from ..nn.memory.trail import Trail
from ..nn.shapes import Steps
from ..nn.sizes import OptionalWidth, Width
from .base import TextPolicy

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


def checked_policy_kwargs(policy_class: type, given: Mapping[str, object]) -> dict[str, Any]:
    """Refuses what the policy does not take, and says what to do in place of SB3's usual options."""
    for name in given.keys() & _IN_PLACE_OF.keys():
        raise refusal(name, given[name], f"leave it out, since {_IN_PLACE_OF[name]}")
    supplied = ["observation_space", "action_space", "lr_schedule"]
    return check_arguments(policy_class, given, kind="policy option", without=supplied)


class NetworkPolicy(TextPolicy):
    """The options that `WordPolicy` and `WordQPolicy` share, given through `policy_kwargs`.

    :param observation_space: That of a tw-envs game.
    :param action_space: That of a tw-envs game.
    :param encoder: "compact", "matching" or "household" for games of choices, or the papers' "lstm" or "qanet".
    :param width: Units of the shared layer.
    :param memory: Units of an LSTM over the episode's steps, or 0 for none.
    :param trail: Also read a tally of the words used in each place so far.
    :param journal: In a game of choices, also read the longest reply so far and how often each candidate was tried.
        It needs the "matching" or the "household" encoder.
    :param plain_heads: Heads read the shared layer directly, with Xavier weights, as in Yuan et al. (2018).
    :param features_extractor_class: An encoder of one's own, in place of `encoder`.
    :param features_extractor_kwargs: The encoder's arguments.
    :param optimizer_class: A torch optimiser.
    :param optimizer_kwargs: Its arguments. Adam keeps torch's `eps` of 1e-8, where SB3's actor-critics set 1e-5.
    :param auxiliary_losses: Set by the learner's argument of that name.
    :param answerer: The arguments of the network that fills the answer slot. `Answerer` sets it.
    """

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
        extractor = features_extractor_class or ENCODERS[encoder]
        super().__init__(
            observation_space,
            action_space,
            features_extractor_class=extractor,
            features_extractor_kwargs=check_arguments(
                extractor, features_extractor_kwargs or {}, kind="encoder option", without=["observation_space"]
            ),
            optimizer_class=optimizer_class,
            optimizer_kwargs=check_arguments(
                optimizer_class, optimizer_kwargs or {}, kind="optimizer option", without=["params"]
            ),
        )
        self.memory, self.plain_heads = memory, plain_heads
        self.trail = Trail(self.vocabulary) if trail else None
        trail_size = self.trail.size if self.trail else 0
        self.body = Body(observation_space, self.make_features_extractor(), width, memory, trail_size)
        self.journal = Journal(self.vocabulary, action_space) if journal else None
        self.memories = tuple(each for each in (self.body.lstm, self.trail, self.journal) if each is not None)
        if journal and not self.body.candidate_dim:
            raise refusal("journal", journal, "give encoder='matching' too, since no other reads it, or journal=False")
        del self.features_extractor  # `__getattr__` gives the body's, which is stored under that name alone
        self.auxiliary_losses = th.nn.ModuleList(map(self._make_loss, auxiliary_losses))
        self._answerer_options = answerer

    def __getattr__(self, name: str) -> Any:
        if name in ("features_extractor", "pi_features_extractor", "vf_features_extractor"):
            return self.body.encoder
        if name in _IN_PLACE_OF:
            raise AttributeError(f"{type(self).__name__} has no {name}: {_IN_PLACE_OF[name]}.")
        return super().__getattr__(name)

    def make_features_extractor(self) -> BaseFeaturesExtractor:
        """Our heads read the candidates themselves, so `TextExtractor` need not."""
        space = self.observation_space
        if issubclass(self.features_extractor_class, TextExtractor):
            space = without_candidates(space)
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

    def extract_features(self, obs: PyTorchObs, features_extractor: BaseFeaturesExtractor | None = None) -> th.Tensor:
        """What the encoder makes of a batch of observations, before the shared layer."""
        assert isinstance(obs, dict)
        return self.body.read(obs, features_extractor).summary

    def extract_latent(self, inputs: Steps) -> Latent:
        """The shared layer for a batch of steps."""
        self.require_state(inputs)
        return self.body(inputs)
