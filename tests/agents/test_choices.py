"""Games of choices: the matching encoder, the journal, and stock learners that read the candidates."""

import numpy as np
import pytest
import torch as th
from gymnasium import spaces
from households import write_data
from playing import CHOICE, COIN, make
from sb3_contrib import MaskablePPO

import tw_agents
import tw_envs
from tw_agents.cli import main
from tw_agents.evaluation.scoring import summarise
from tw_agents.nn.memory.base import blank_state, recall
from tw_agents.nn.memory.journal import NOTES_LENGTH, Journal
from tw_agents.runs.presets import settings_for
from tw_agents.runs.training import build
from tw_envs import ChoiceSpace, TextSpace, UsageError, Vocabulary

WORDS = Vocabulary.from_text(
    "restart go east west read note take slice dice the red green apple pear with knife -= =- hall shed you it says hi"
)
ACTIONS = ChoiceSpace(4, 6)
OBSERVATIONS = spaces.Dict(
    text=TextSpace(WORDS, 40),
    goal=TextSpace(WORDS, 4),
    candidates=TextSpace(WORDS, 24, 6),
    action_mask=spaces.MultiBinary(4),
)
JOURNAL = {"encoder": "matching", "journal": True}
QUEST = {"quest": 5, "candidates": "sampled"}


def observed(text, *commands):
    def padded(words, length):
        tokens = WORDS.encode(words)
        return th.tensor([tokens + [0] * (length - len(tokens))], dtype=th.int16)

    candidates = th.cat([padded(each, 6) for each in (*commands, "", "", "", "")[:4]], 1)
    mask = th.arange(4)[None] < len(commands)
    return {"text": padded(text, 400), "goal": padded("hi", 4), "candidates": candidates, "action_mask": mask}


def features(encoder, text, *commands):
    return encoder.read(observed(text, *commands)).mentions.features


def test_a_thing_is_looked_up_as_a_whole_phrase():
    encoder, command = tw_agents.MatchingExtractor(OBSERVATIONS), "slice red apple with knife"
    alone = features(encoder, "restart <|> slice the red apple <|>", command)
    others = "restart <|> slice the red apple <|> dice the red pear dice the green apple"
    th.testing.assert_close(features(encoder, others, command, "take green pear")[:1], alone)
    assert not th.allclose(features(encoder, "restart <|> dice the red apple <|>", command), alone, atol=1e-4)
    renamed = features(encoder, "restart <|> slice the green apple <|>", "slice green apple with knife")
    th.testing.assert_close(renamed, alone)


def test_all_verbs_are_matched_with_the_text_by_the_same_weights():
    encoder, reply = tw_agents.MatchingExtractor(OBSERVATIONS), "read note <|> -= hall =- <|> {} the pear"
    encoder.embedding.data.zero_()  # so that no verb can be told from another
    commands = "slice pear with knife", "dice pear with knife", "dice apple with knife"
    slicing, dicing = (features(encoder, reply.format(verb), *commands) for verb in ("slice", "dice"))
    th.testing.assert_close(slicing, dicing[[1, 0, 2]])
    assert not th.allclose(slicing[0], slicing[1], atol=1e-3)


def test_the_journal_keeps_the_longest_reply_and_counts_tries_by_place():
    journal = Journal(WORDS, ACTIONS)
    state = blank_state([journal], 1, "cpu")
    for text in (
        "restart <|> -= hall =- <|>",
        "read note <|> -= hall =- <|> it says slice the pear",
        "go east <|> -= shed =- <|>",
        "take pear <|> -= shed =- <|> you take it",
        "go west <|> -= hall =- <|>",
        "go east <|> -= shed =- <|>",
    ):
        parts = journal.recall(state, observed(text, "go west", "take pear", "read note", "take knife"))
    assert WORDS.decode(parts["notes"][0].tolist()) == "it says slice the pear"
    assert WORDS.decode(parts["way_in"][0].tolist()) == "east"
    # Tries here, tries anywhere, steps since, visits to where it led, steps since being there.
    assert parts["tries"][0].tolist() == [[1, 1, 2, 2, 1], [1, 1, 3, 0, 0], [0, 1, 0, 0, 0], [0, 0, 0, 0, 0]]


def test_the_longest_reply_is_kept_though_both_are_cut():
    journal = Journal(WORDS, ACTIONS)
    state = blank_state([journal], 1, "cpu")
    for word, count in (("pear", 300), ("apple", 170)):
        notes = journal.recall(state, observed("read note <|> -= hall =- <|>" + f" {word}" * count))["notes"]
    assert notes[0].tolist() == WORDS.encode("pear") * NOTES_LENGTH


def test_the_journal_is_cleared_only_where_an_episode_starts():
    memories = [Journal(WORDS, ACTIONS)]
    state = blank_state(memories, 2, "cpu")
    for text in ("restart <|> -= hall =- <|> it says hi", "read note <|> -= hall =- <|>"):
        twice = {key: part.repeat(2, 1) for key, part in observed(text, "read note").items()}
        inputs, state = recall(memories, twice, state, starts=th.tensor([False, True]))
    assert [WORDS.decode(notes) for notes in inputs["notes"].tolist()] == ["it says hi", ""]
    assert inputs["tries"][:, 0, 0].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("env_id", "options", "advice"),
    [
        (COIN, {"encoder": "matching"}, "encoder='compact'"),
        (COIN, {"journal": True}, "trail=True"),
        (CHOICE, {"journal": True}, "encoder='matching'"),
    ],
)
def test_what_does_not_fit_is_refused(env_id, options, advice):
    with pytest.raises(UsageError, match=advice):
        tw_agents.REINFORCE("WordPolicy", make(env_id), policy_kwargs=options)


def first_commands_right(model):
    return summarise(tw_envs.evaluate(model, CHOICE, split="valid", n_envs=50, games=50, max_steps=1, **QUEST))[
        "success"
    ]


@pytest.mark.parametrize(
    ("learner", "policy", "options"),
    [
        (tw_agents.WordPPO, "WordPolicy", {"n_steps": 4, "n_epochs": 4}),
        (tw_agents.REINFORCE, "WordPolicy", {"n_episodes": 8}),
        (tw_agents.WordDQN, "WordQPolicy", {"learning_starts": 100, "train_freq": 1}),
        (tw_agents.WordCloning, "WordPolicy", {}),
    ],
)
def test_our_learners_pick_the_winning_command_with_a_journal(learner, policy, options, learning_seed, tmp_path):
    envs = tw_agents.make_vec_env(CHOICE, 16, games=100, max_steps=3, **QUEST)
    model = learner(policy, envs, learning_rate=5e-3, policy_kwargs=JOURNAL, seed=learning_seed, **options)
    model.learn(1500).save(tmp_path / "model")
    assert first_commands_right(learner.load(tmp_path / "model")) > 0.7


def test_a_stock_learner_reads_the_candidates_and_picks_the_winning_command(learning_seed):
    encoder = {"features_extractor_class": tw_agents.TextExtractor, "net_arch": []}
    options = {"n_steps": 8, "batch_size": 128, "n_epochs": 4, "learning_rate": 1e-2, "gamma": 0.0}
    envs = tw_agents.make_vec_env(CHOICE, 32, max_steps=1, **QUEST)
    model = MaskablePPO("MultiInputPolicy", envs, policy_kwargs=encoder, seed=learning_seed, **options)
    assert first_commands_right(model.learn(2500)) > 0.7


def test_novelty_pays_for_each_word_that_an_episode_has_not_shown():
    envs = tw_agents.ShapedReward(tw_agents.make_vec_env(COIN, 3, seed=0, max_steps=4), game=0, novelty=0.5)

    def shown(text):
        return set(text[list(text).index(Vocabulary.separator_id) :].tolist()) - {0}

    seen, paid = [shown(text) for text in envs.reset()["text"]], 0
    for step in range(10):
        observations, rewards, dones, _ = envs.step(np.array([[0, step % 4]] * 3))
        now = [shown(text) for text in observations["text"]]
        assert rewards.tolist() == [0 if done else len(a - b) / 2 for a, b, done in zip(now, seen, dones, strict=True)]
        seen = [a if done else a | b for a, b, done in zip(now, seen, dones, strict=True)]
        paid += rewards.sum()
    assert paid > 0


def test_the_household_agent_learns_from_several_demonstrations_and_reads_no_numbers(tmp_path):
    game = {"data": write_data(tmp_path, 2), "max_steps": 30}
    options = {"n_demonstrations": 6, "batch_size": 2}
    model = build(settings_for("TW/ALFWorld-v0", env_arguments=game, options=options)).model.learn(40)
    assert len(model.episodes) == 6
    steps, ids = model.episodes.steps.batch(model.episodes.numbers[0]), model.policy.vocabulary.ids
    renumbered = {key: steps[key].where(steps[key] != ids["1"], ids["7"]) for key in ("text", "candidates")}
    assert not renumbered["candidates"].equal(steps["candidates"])
    same, other = (model.policy.body.read(each).mentions.features for each in (steps, steps | renumbered))
    assert same.equal(other)
    assert not same.equal(model.policy.body.read(steps | {"goal": 0 * steps["goal"]}).mentions.features)


def test_the_shipped_household_agent_is_scored_by_type_of_task(tmp_path, capsys):
    main(["evaluate", "alfworld", "--data", str(write_data(tmp_path, 6))])
    *_, header, _, won = capsys.readouterr().out.splitlines()
    assert header.replace("|", " ").split() == ["task", "clean", "cool", "heat", "look", "pick", "pick2"]
    assert won.count(" of 1") == 6
    assert won.count("1 of 1") >= 3
