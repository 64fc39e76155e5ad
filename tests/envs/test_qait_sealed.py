"""QAit's sealed variant, and the meter that shows it to be so."""

from collections import Counter

import numpy as np
import pytest
from playing import MAPS, QAIT, QUESTIONS, assert_same, is_offered, make, transcript_hash

import tw_envs
from tw_envs.cli import main
from tw_envs.core.random_play import random_action
from tw_envs.qait import sealed
from tw_envs.qait.catalogue import ATTRIBUTES

LOOKING = ("go", "enter", "examine", "inventory")
SEALED = [{"question": question, "map": map, "variant": "sealed"} for question in QUESTIONS for map in MAPS]


def sealed_env(**arguments):
    return make(QAIT, **{"question": "attribute", "map": "random", "variant": "sealed"} | arguments)


def test_its_transcripts_are_pinned_and_its_spaces_are_the_others():
    assert transcript_hash(QAIT, SEALED) == "8d1d7522707b0d51"
    env, other = sealed_env(), make(QAIT)
    assert (env.observation_space, env.action_space) == (other.observation_space, other.action_space)


@pytest.mark.parametrize("question", QUESTIONS)
def test_it_keeps_the_contract(question):
    tw_envs.check_game(QAIT, episodes=2, question=question, map="random", variant="sealed")


@pytest.mark.parametrize("arguments", SEALED, ids=str)
def test_the_oracle_gathers_the_evidence_for_every_test_question(arguments):
    env, asked = make(QAIT, split="test", **arguments), Counter()
    for game in range(500 if arguments["question"] == "attribute" else 100):
        env.reset(options={"game": game})
        while env.playing:
            action = env.oracle_action()
            assert is_offered(env, action)
            info = env.step(action)[4]
        assert (info["is_success"], info["sufficient_information"] >= 1) == (True, True)
        asked[env.asked.attribute, env.asked.answer] += 1
    if arguments["question"] == "attribute":
        assert min(asked[attribute, answer] for attribute in ATTRIBUTES for answer in ("yes", "no")) >= 10


def test_nothing_depends_on_the_answer_until_there_is_evidence_and_looking_gives_none(monkeypatch):
    toss, generator, settled_by = sealed.toss, np.random.default_rng(0), Counter()

    def other_answer(dice, house):
        question, world, twin = toss(dice, house)
        return sealed.Toss(question._replace(answer={"yes": "no", "no": "yes"}[question.answer]), twin, world)

    env, other = sealed_env(), sealed_env()
    for seed in range(270):
        first = env.reset(seed=seed)
        with monkeypatch.context() as patch:
            patch.setattr(sealed, "toss", other_answer)
            assert_same(other.reset(seed=seed), first)
        thing, attribute = env.asked.thing, env.asked.attribute
        for each in (env, other):
            assert (attribute in each.engine.world.things[thing].attributes) == (each.asked.answer == "yes")
        for command in env.looking_commands():
            assert_same(env.step(env.action_from(str(command))), other.step(env.action_from(str(command))))
        while not env.progress().settled and env.steps < 70 and env.oracle_obstacle() is None:
            assert_same(env.oracle_action(), other.oracle_action())
            action = env.oracle_action() if generator.random() < 0.3 else random_action(env, generator)
            ours, theirs = env.step(action), other.step(action)
            assert env.progress().settled == other.progress().settled == (env.text != other.text)
            if env.progress().settled:
                settled_by[attribute, env.command_from(action).split()[0]] += 1
            else:
                assert_same((ours, env.progress()), (theirs, other.progress()))
    assert {attribute for attribute, _ in settled_by} == set(ATTRIBUTES)
    assert not {verb for _, verb in settled_by} & set(LOOKING)


@pytest.mark.parametrize("question", QUESTIONS)
def test_the_masks_offer_only_what_has_been_shown(question):
    generator, leaky = np.random.default_rng(0), {}
    for variant in ("strict", "sealed"):
        env, leaky[variant] = sealed_env(question=question, variant=variant, max_steps=15), 0
        for seed in range(30):
            env.reset(seed=seed)
            shown = set(tw_envs.DIRECTIONS)
            while env.playing:
                shown |= set(env.vocabulary.decode(map(ord, env.text)).split())
                leaky[variant] += not {*env.words_on_offer()["noun"], *env.words_on_offer()["modifier"]} <= shown
                env.step(random_action(env, generator))
    assert leaky["strict"] > leaky["sealed"] == 0


def first_test_game(attribute, answer):
    env = sealed_env(split="test")
    for game in range(500):
        env.reset(options={"game": game})
        if (env.asked.attribute, env.asked.answer) == (attribute, answer) and len(env.engine.world.exits) < 5:
            return game


@pytest.mark.parametrize(
    ("attribute", "answer"),
    [("portable", "no"), *((each, "yes") for each in ("holder", "openable", "cookable", "sharp", "heat_source"))],
)
def test_the_engines_agree_on_whatever_is_done_to_the_thing(attribute, answer):
    native, real = (sealed_env(split="test", backend=each, max_steps=400) for each in ("native", "textworld"))
    options, generator = {"game": first_test_game(attribute, answer)}, np.random.default_rng(0)
    assert_same(native.reset(options=options), real.reset(options=options))
    verbs = [
        verb for verb in native.words_on_offer()["verb"] if verb not in ("wait", "go", "enter", "eat", "inventory")
    ]

    def play(command):
        assert_same(native.step(native.action_from(command)), real.step(real.action_from(command)))
        assert native.engine_state() == real.engine_state()

    for command in native.looking_commands():
        play(str(command))
    while not native.progress().settled:
        play(native.command_from(native.oracle_action()))
    for _ in range(250):
        nouns = [native.asked.name, *native.words_on_offer()["noun"][4:]]
        play(f"{generator.choice([*verbs, 'take', 'take', 'put', 'insert'])} {generator.choice(nouns)}")


def test_the_meter_finds_the_leaks_of_strict_and_none_in_sealed(capsys):
    strict, tight = (tw_envs.leak_meter("attribute", "fixed", variant, 600) for variant in ("strict", "sealed"))
    assert strict.keys() == tight.keys() == {"all", *ATTRIBUTES}
    assert strict["all"] > 0.8
    assert tight["all"] == pytest.approx(0.5, abs=0.07)
    main(["qait-leaks", "--question", "location", "--map", "fixed", "--variant", "sealed", "--games", "100"])
    assert "fixed: sealed" in capsys.readouterr().out
