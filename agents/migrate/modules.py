"""SB3's zips and saved policies name classes by their modules. These are the old paths that one can name."""

from tw_envs.migrate.modules import Moves

MOVED: Moves = {
    "buffers": (),
    "buffers.rollout": "rollouts.sequence_buffer",
    "expectations": (),
    "expectations.loss": "losses.feature_expectations",
    "networks": (),
    "networks.compact": "migrate.extractors",
    "networks.encoders": (),
    "networks.encoders.compact": "migrate.extractors",
    "networks.encoders.lstm": "nn.encoders.lstm",
    "networks.encoders.matching": "nn.encoders.matching",
    "networks.encoders.qanet": "nn.encoders.qanet",
    "networks.history_policy": "policies.history",
    "networks.lstm": "nn.encoders.lstm",
    "networks.policy": "policies.actor_critic",
    "networks.q_policy": "policies.q_values",
    "networks.qanet": "nn.encoders.qanet",
    "policies.auxiliary_loss": "losses.auxiliary",  # the base of a user's loss that was stored by value
}
