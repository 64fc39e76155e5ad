import numpy as np
import pytest
import torch as th
from gymnasium import spaces
from playing import COIN, QAIT, make
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

import tw_agents
from tw_agents.nn.encoders.qanet import Block, Packing
from tw_agents.nn.heads.words import draw
from tw_agents.nn.memory.base import blank_state
from tw_agents.nn.memory.trail import Trail, trail_words
from tw_agents.nn.shapes import max_by
from tw_envs import TextSpace, Vocabulary


def policy_for(env, **options):
    th.manual_seed(0)
    policy = tw_agents.WordPolicy(env.observation_space, env.action_space, lambda _: 1e-3, **options)
    for parameter in policy.heads.parameters():
        parameter.data.normal_(0, 0.2)
    return policy


def log_probs(policy, observation, actions):
    inputs = {key: th.as_tensor(part).repeat(len(actions), 1) for key, part in observation.items()}
    return policy.evaluate_actions(inputs, th.as_tensor(np.array(actions)))[1].detach()


def test_a_groups_maximum_has_the_gradient_of_amax_with_ties_and_empty_groups():
    values = th.tensor([[1.0, -2], [5, 0], [1, -3], [4, 0], [-1, -7]], requires_grad=True)
    groups, weights = th.tensor([0, 3, 0, 3, 1]), th.arange(1.0, 9).view(4, 2)
    expected = th.stack([values[groups == group].amax(0) if group != 2 else th.zeros(2) for group in range(4)])
    found = max_by(values, groups, 4)
    assert th.equal(found, expected)
    assert th.equal(max_by(values.detach(), groups, 4), expected)
    assert th.equal(*(th.autograd.grad(each, values, weights)[0] for each in (found, expected)))


@pytest.mark.parametrize("condition", ["sample", "logits", "probabilities", "none"])
def test_only_sample_makes_the_noun_depend_on_the_verb_drawn(condition):
    env = make(COIN)
    policy = policy_for(env, condition=condition)
    observation, _ = env.reset(seed=0)
    joint = log_probs(policy, observation, [[verb, noun] for verb in range(2) for noun in range(5)]).exp().view(2, 5)
    assert joint.sum().item() == pytest.approx(1)
    assert th.allclose(joint, joint.sum(1).outer(joint.sum(0)), atol=1e-6) == (condition != "sample")

    many = {key: np.tile(part, (4000, 1)) for key, part in observation.items()}
    drawn = policy.predict(many)[0] @ [5, 1]
    assert np.bincount(drawn, minlength=10) / 4000 == pytest.approx(joint.flatten().numpy(), abs=0.03)


@pytest.mark.parametrize("condition", ["logits", "probabilities", "none"])
def test_a_condition_feeds_the_verb_head_into_the_noun_head(condition):
    env = make(COIN)
    policy, observation = policy_for(env, condition=condition), env.reset(seed=0)[0]
    before = log_probs(policy, observation, [[0, 0], [0, 1]]).diff()
    policy.heads.words[0].direct.bias.data += th.tensor([3.0, -3.0])
    unmoved = th.allclose(log_probs(policy, observation, [[0, 0], [0, 1]]).diff(), before, atol=1e-5)
    assert unmoved == (condition == "none")


@pytest.mark.parametrize("kind", [tw_agents.WordPolicy, tw_agents.WordQPolicy])
def test_plain_heads_have_no_layer_of_their_own_and_survive_saving(kind, tmp_path):
    env = make(COIN)
    usual, plain = (kind(env.observation_space, env.action_space, float, plain_heads=each) for each in (False, True))
    assert sum(map(th.numel, usual.parameters())) - sum(map(th.numel, plain.parameters())) == 2 * (64 * 64 + 64)
    plain.save(tmp_path / "policy.pt")
    assert kind.load(tmp_path / "policy.pt").state_dict().keys() == plain.state_dict().keys()


def test_slots_that_a_verb_ignores_do_not_count():
    env = make(QAIT)
    policy, observation = policy_for(env), env.reset(seed=0)[0]
    go, wait = env.action_from("go north"), env.action_from("answer shed")
    same = log_probs(policy, observation, [go, go + np.array([0, 5, 0, 1]), wait, wait + np.array([0, 5, 1, 0])])
    assert same[0] == pytest.approx(same[1].item())
    assert same[2] == pytest.approx(same[3].item())


def test_draw_never_picks_a_masked_word():
    assert set(draw(th.tensor([[-1e9, 0.0, -1e9, 0.0, -1e9]]).repeat(5000, 1)).tolist()) == {1, 3}


def test_the_compact_network_knows_a_made_up_name_by_its_match_alone():
    env = make(QAIT, question="attribute")
    policy, vocabulary = policy_for(env), env.vocabulary

    def chance_of_taking(taken, asked, other):
        text = vocabulary.encode(f"restart <|> There is a {asked} and a {other} on the floor. <|> hello")
        observation = {"text": np.array(text), "goal": np.array(vocabulary.encode(f"is {asked} edible?"))}
        observation["action_mask"] = np.ones(len(env.mask))
        return log_probs(policy, observation, [env.action_from(f"take {taken}")]).item()

    assert chance_of_taking("laping", "laping", "aque") == pytest.approx(chance_of_taking("pinic", "pinic", "tabalt"))
    assert chance_of_taking("laping", "laping", "aque") != pytest.approx(chance_of_taking("aque", "laping", "aque"))


@pytest.mark.parametrize("groups", [{"verb": ["go"], "object": ["key", "door"]}, {"verb": ["go"]}, {}])
def test_the_compact_network_reads_the_room_whatever_a_games_groups_are_called(groups):
    vocabulary = Vocabulary(["go", "key", "door", "a", "is", "here"], groups)
    encoder = tw_agents.TextExtractor(spaces.Dict(text=TextSpace(vocabulary, 9), goal=TextSpace(vocabulary, 1)))
    texts = th.tensor([vocabulary.encode(f"go <|> a {thing} is here <|>") for thing in ("key", "door")])
    assert not th.allclose(*encoder({"text": texts, "goal": th.zeros(2, 1)}), atol=1e-3)


@pytest.mark.parametrize("encoder", [tw_agents.TextExtractor, tw_agents.LstmExtractor, tw_agents.QANetExtractor])
def test_a_reading_does_not_depend_on_the_rest_of_the_batch(encoder):
    envs = tw_agents.make_vec_env(QAIT, 4, seed=0)
    batch = {key: th.as_tensor(part).float() for key, part in envs.reset().items()}
    for part in batch.values():
        part[3] = 0  # as RecurrentPPO pads
    extractor = encoder(envs.observation_space)
    alone = th.cat([extractor({key: part[row : row + 1] for key, part in batch.items()}) for row in range(4)])
    th.testing.assert_close(extractor(batch), alone, atol=1e-4, rtol=1e-4)


def test_the_lstm_reads_a_large_batch_with_repeats_as_it_reads_each_text():
    envs = tw_agents.make_vec_env(COIN, 120, seed=0, games=50)
    batch = {key: th.as_tensor(part).float() for key, part in envs.reset().items()}
    for part in batch.values():
        part[7] = 0
    assert 32 < len(batch["text"].unique(dim=0)) < 60
    extractor = tw_agents.LstmExtractor(envs.observation_space)
    alone = th.cat([extractor({key: part[row : row + 1] for key, part in batch.items()}) for row in range(120)])
    th.testing.assert_close(extractor(batch), alone, atol=1e-5, rtol=1e-4)


def test_the_lstm_does_not_keep_a_reading_past_a_change_of_its_weights():
    envs = tw_agents.make_vec_env(COIN, 3, seed=0)
    batch = {key: th.as_tensor(part) for key, part in envs.reset().items()}
    extractor = tw_agents.LstmExtractor(envs.observation_space)
    for _ in range(2):
        expected = extractor(batch).detach()
        with th.no_grad():
            th.testing.assert_close([extractor(batch), extractor(batch)], [expected, expected])
        extractor.lstm.bias_hh_l0.data += 1


def test_the_transformer_reads_a_large_batch_with_repeats_as_it_reads_each_text():
    envs = tw_agents.make_vec_env(QAIT, 30, seed=0)
    batch = {key: th.as_tensor(part)[[*range(30), 3, 4]] for key, part in envs.reset().items()}
    for mentions in (False, True):
        extractor = tw_agents.QANetExtractor(envs.observation_space, features_dim=8, blocks=1, mentions=mentions)
        whole = extractor.read(batch)
        for row in (0, 29, 31):
            alone = extractor.read({key: part[row : row + 1] for key, part in batch.items()})
            th.testing.assert_close(whole.summary[row], alone.summary[0])
            if mentions:
                th.testing.assert_close(whole.mentions.features[whole.mentions.rows == row], alone.mentions.features)


def layer_by_layer(block, states):
    """A block as QANet describes it, for one text."""
    *convolution_norms, attention_norm, last_norm = block.norms
    for norm, (by_channel, by_token) in zip(convolution_norms, block.convolutions, strict=True):
        states = states + by_token(by_channel(th.nn.functional.pad(norm(states).T, (3, 3)))).relu().T
    queries, keys, values = block.attention_input(attention_norm(states)).chunk(3, 1)
    states = states + block.attention_output((queries @ keys.T / states.shape[1] ** 0.5).softmax(1) @ values)
    return states + block.feed_forward(last_norm(states))


def test_a_packed_block_has_the_outputs_and_gradients_of_its_plain_layers():
    th.manual_seed(0)
    block, lengths = Block(8).double(), th.tensor([9, 1, 20])
    texts = Packing((th.arange(20) < lengths[:, None]).long())
    padded = th.randn(3, 23, 8, dtype=th.double, requires_grad=True)
    found = block(texts.pack(padded), texts)[texts.is_token]
    expected = th.cat([layer_by_layer(block, text[:length]) for text, length in zip(padded, lengths, strict=True)])
    th.testing.assert_close(found, expected)
    gradients = [th.autograd.grad(each.sin().sum(), [padded, *block.parameters()]) for each in (found, expected)]
    th.testing.assert_close(*gradients)
    with th.no_grad():
        th.testing.assert_close(block(texts.pack(padded), texts)[texts.is_token], expected)


def test_with_the_matching_start_a_word_of_the_text_attends_to_itself_in_the_question():
    env = make(QAIT)
    observation = {key: th.as_tensor(part)[None] for key, part in env.reset(seed=0)[0].items()}
    goal = observation["goal"][0][observation["goal"][0] > 0]
    observation["text"][0, 20 : 20 + len(goal)] = goal.flip(0)

    def share_found(matching_start):
        th.manual_seed(0)
        encoder, seen = tw_agents.QANetExtractor(env.observation_space, matching_start=matching_start), []
        encoder.attention.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
        encoder(observation)
        (_, of_query, of_both), text, question = encoder.attention.weights, seen[0], seen[1][0, : len(goal)]
        similarity = (text[20 : 20 + len(goal)] * of_both + of_query) @ question.T
        return (goal[similarity.argmax(1)] == goal.flip(0)).float().mean()

    assert share_found(True) == 1
    assert share_found(False) < 0.6


def test_ones_own_extractor_gets_rows_of_ids():
    class Shapes(BaseFeaturesExtractor):
        def __init__(self, observation_space):
            super().__init__(observation_space, 1)
            self.seen = set()

        def forward(self, observations):
            self.seen.add(observations["text"].shape[1:])
            return observations["text"][:, :1] / 1000

    env = make(COIN, max_steps=5)
    model = tw_agents.REINFORCE("WordPolicy", env, n_episodes=2, policy_kwargs={"features_extractor_class": Shapes})
    assert model.learn(20).policy.body.encoder.seen == {env.observation_space["text"].shape}


def test_the_trail_counts_words_by_place():
    vocabulary = make(QAIT).vocabulary
    trail = Trail(vocabulary)
    state = blank_state([trail], 1, "cpu")
    texts = [
        "restart <|> -= shed =- a closed door <|> hello",
        "go east <|> -= shed =- a closed door <|> no",
        "open door <|> -= shed =- an open door <|> you open door",
        "go east <|> -= pantry =- a room <|> hello",
        "go west <|> -= shed =- an open door <|> hello",
    ]
    for text in texts:
        counts = trail.recall(state, {"text": th.tensor([vocabulary.encode(text)])})["trail"][0].expm1().round()
    of = dict(zip(vocabulary.decode(trail_words(vocabulary)).split(), counts.T.tolist(), strict=False))
    # Used here, left with, entered with, used anywhere.
    assert [of["east"], of["west"], of["open"], of["north"]] == [[2, 1, 0, 2], [0, 0, 1, 1], [1, 0, 0, 1], [0, 0, 0, 0]]
    assert counts[:, -1].tolist() == [3, 1, 1, 4]  # commands here, steps since a new place, entries, steps
