"""The engine of `.tw-pddl` games. TextWorld's own engine, with ALFWorld's names, plays the same games alike."""

import copy
import json
import pickle
from random import Random

import pytest
from households import EDITIONS, TASKS, game_data, write_game

from tw_envs import UsageError
from tw_envs.engines.pddl.loading import MOST_BYTES, load_game, names_of, read_file
from tw_envs.engines.pddl.planning import searching_commands, winning_commands
from tw_envs.engines.pddl.survey import survey
from tw_envs.text.tokenizer import tokenize


@pytest.fixture
def game_with(tmp_path):
    """The simplest game, after replacements in its parts: `grammar=(old, new)`."""

    def load(edition="current", task_type="pick_and_place_simple", **edits):
        data = game_data(task_type, 0, edition)
        for part, (old, new) in edits.items():
            assert old in data[part]
            data[part] = data[part].replace(old, new)
        return load_game(write_game(tmp_path / f"{len(list(tmp_path.iterdir()))}.tw-pddl", **data))

    return load


def after(game, *commands):
    state = game.start
    for command in commands:
        assert command in state.commands
        state = game.play(state, command)
    return state


def test_a_game_plays_as_its_file_says(game_with):
    game = game_with()
    assert game.objective == "Your task is to: put a apple in shelf."
    assert game.start.feedback == (
        "Welcome.\n\nAround you, you see a cabinet 2, a cabinet 1, a countertop 1, a desk 1, a fridge 1, "
        f"a microwave 1, a shelf 1, and a sinkbasin 1.\n\n{game.objective}"
    )
    state = game.start
    for command, reply in [
        ("go to cabinet 2", "You are at cabinet 2. The cabinet 2 is closed."),
        ("take egg 2 from cabinet 2", "Nothing happens."),
        ("open cabinet 2", "In the cabinet 2 is a egg 2."),
        ("close cabinet 2", "You closed the cabinet 2."),
        ("go to desk 1", "You are at desk 1. On the desk 1 is a apple 1, a desklamp 1, and a mug 1."),
        (" take apple 1 from desk 1\n", "You take the apple 1."),
        ("Inventory", "Nothing happens."),
        ("inventory", "You are carrying apple 1."),
        ("go to shelf 1", "You are at shelf 1. On the shelf 1 is nothing."),
        ("move apple 1 to shelf 1", "The apple 1 is in the shelf 1."),
    ]:
        assert not state.won
        state = game.play(state, command)
        assert state.feedback == reply
    assert (state.won, state.moves) == (True, 8)


def test_the_quirks_of_the_planner_are_kept(game_with):
    """Nobody goes to where they stand, and a variable of an undeclared type matches nothing."""
    assert list(after(game_with(), "go to cabinet 1").commands) == [
        *(f"go to {each} 1" for each in ("countertop", "desk", "fridge", "microwave", "shelf", "sinkbasin")),
        *("help", "inventory", "look", "open cabinet 1", "open cabinet 2"),
    ]
    assert "examine egg 1" in game_with(pddl_domain=("location, ?r", "location ?r")).start.commands


def test_things_are_numbered_down_their_sorted_ids():
    ids = ["mug_bar_b", "mug_bar_a", "sink_bar_a", "sink_bar_a_bar_sinkbasin", "agent1"]
    assert [names_of(ids)[each] for each in ids] == ["mug 1", "mug 2", "sink 1", "sinkbasin 1", "agent1 "]
    assert names_of(["oven"]) == {"oven": "oven"}


@pytest.mark.parametrize("edition", EDITIONS)
def test_each_edition_has_its_own_words_and_rules(game_with, edition):
    state = after(game_with(edition), "go to desk 1", "take apple 1 from desk 1", "go to shelf 1")
    is_oldest = edition == "2021"
    assert state.feedback.startswith("You are at loc 1." if is_oldest else "You are at shelf 1.")
    assert ("put apple 1 in/on shelf 1" if is_oldest else "move apple 1 to shelf 1") in state.commands
    assert ("help" in state.commands) != is_oldest
    assert ("clean apple 1 with shelf 1" in state.commands) == (edition != "current")


def test_effects_depend_on_the_state_before_them(game_with):
    game = game_with()
    lit = [len(game.facts_of(after(game, "go to desk 1", *["use desklamp 1"] * n), "ison")) for n in range(4)]
    assert lit == [0, 1, 0, 1]


def test_facts_are_named_and_denials_are_those_that_could_have_held(game_with):
    def facts(game):
        state = after(game, "go to desk 1", "take apple 1 from desk 1", "go to microwave 1")
        state = game.play(state, "heat apple 1 with microwave 1")
        every = [*game.lasting_facts(), *game.changing_facts(state)]
        return {(predicate, *(name for name, _ in things)) for predicate, things in every}

    wanted = {("ishot", "apple 1"), ("not_iscool", "apple 1"), ("not_inreceptacle", "apple 1", "desk 1")}
    assert wanted | {("pickupable", "egg 2"), ("holds", "agent1 ", "apple 1")} <= facts(game_with())
    assert wanted - facts(game_with(pddl_domain=("FridgeType", "IceboxType"))) == {("not_iscool", "apple 1")}


@pytest.mark.parametrize("task_type", TASKS)
def test_the_experts_win_after_any_detour_and_all_fits_the_survey(tmp_path, task_type):
    dice = Random(0)
    for seed, edition in enumerate(EDITIONS * 2):
        game = load_game(path := write_game(tmp_path / f"{seed}.tw-pddl", task_type, seed, edition))
        needs, state = survey(path, read_file(path)[0]), game.start
        for _ in range(10 * seed):
            state = game.play(state, dice.choice([each for each in state.commands if dice.random() < 0.3] or ["look"]))
            assert len(state.commands) <= needs.max_commands
            assert max(len(tokenize(each)) for each in state.commands) <= needs.command_length
            assert set(tokenize(" ".join([state.feedback, *state.commands]))) <= needs.words | needs.names
        searcher, left = state, 20
        for command in winning_commands(game, state):
            assert not state.won
            state = game.play(state, command)
        while not searcher.won:
            searcher, left = game.play(searcher, searching_commands(game, searcher, left, 1.0, dice)[0]), left - 1
        assert state.won
        assert left >= 0


def test_the_plan_is_as_short_as_any(game_with):
    game = game_with(task_type="pick_heat_then_place_in_recep")
    frontier, depth = {(): game.start}, 0
    while not any(state.won for state in frontier.values()):
        moves = ((state, each) for state in frontier.values() for each in state.commands if "mug" not in each)
        states = (game.play(*move) for move in moves)
        frontier, depth = {state.fluents[1 : len(game.rules.domain.fluents)]: state for state in states}, depth + 1
    assert len(winning_commands(game, game.start)) == depth == 6


def test_there_is_no_plan_for_a_lost_cause_or_for_other_rules(game_with):
    heavy = game_with(pddl_problem=("(pickupable Apple", "(toggleable Apple"))
    foreign = game_with(pddl_domain=("holds", "has"), grammar=("holds", "has"))
    assert [winning_commands(game, game.start) for game in (heavy, foreign)] == [None, None]
    assert after(foreign, "go to desk 1", "take apple 1 from desk 1", "go to shelf 1", "move apple 1 to shelf 1").won


def test_a_game_is_read_once_and_pickles_as_its_file(tmp_path):
    game = load_game(path := write_game(tmp_path / "game.tw-pddl"))
    assert load_game(path) is copy.deepcopy(game) is game
    state = after(game, "go to desk 1")
    saved = pickle.dumps((game, state))
    assert pickle.loads(saved) == (game, state)
    assert load_game(write_game(path, "pick_two_obj_and_place")).digest != game.digest
    with pytest.raises(UsageError, match="has changed since"):
        pickle.loads(saved)


def test_what_a_file_says_stays_text(game_with):
    text = "'+str(1/0)+' \\x ''' __import__('os')"
    assert game_with(grammar=("Welcome.", json.dumps(text)[1:-1])).start.feedback.startswith(text)
    assert game_with(pddl_domain=("FridgeType", "']+1/0+tables['")).start.commands


@pytest.mark.parametrize(
    ("part", "old", "new", "cause"),
    [
        ("pddl_domain", "(opened ?r) (exists", "(opened ?r) (forall", "'forall'"),
        ("pddl_domain", "(not (busy ?a)) (or", "(not (busy ?a)) (imply", "'imply'"),
        ("pddl_domain", "(:functions", "(:derived", "':derived'"),
        ("pddl_domain", ":effect (opened ?r)", ":effect (oneof (opened ?r))", "'oneof'"),
        ("pddl_domain", ":effect (opened ?r)", ":effect (opened ?z)", "variable '\\?z'"),
        ("pddl_domain", ":effect (opened ?r)", ":effect (opened ?r ?a)", "'opened' 2 arguments"),
        ("pddl_domain", ":effect (opened ?r)", ":duration (opened ?r)", "':duration'"),
        ("pddl_domain", "Look :parameters (?a - agent)", "Look :parameters (?a ?b ?c ?d)", "no fact ties down"),
        ("pddl_domain", ":precondition ()", f":precondition (and {'(or (busy ?a) (seen ?a))' * 40})", "over 64"),
        ("pddl_domain", ":precondition ()", ":precondition " + "(and " * 999 + ")" * 999, "nested"),
        ("pddl_domain", ":action Look", ":action Peek", "action 'peek'"),
        ("pddl_problem", "(:goal (and", "(:goal (and (", "cut off"),
        ("pddl_problem", "(:goal", "(:metric", "without a goal"),
        ("pddl_problem", "(openable Fridge_bar_4)", "(openable Ghost)", "'ghost'"),
        ("pddl_problem", "(openable Fridge_bar_4)", "(openable agent1)", "no receptacle"),
        ("pddl_problem", "(openable Fridge_bar_4)", "(haunted agent1)", "'haunted'"),
        ("grammar", "#hands#", "#feet#", "rule 'feet'"),
        ("grammar", "Welcome.", "#intro#", "nested"),
        ("grammar", "Welcome.", "#room#" * 5000, "expands"),
        ("grammar", "{r.indefinite}", "{r.name.upper()}", "upper"),
        ("grammar", "ishot(o:object)", "isred(o:object)", "isred"),
        ("grammar", "action Look {", "action Look (", "action Look"),
        ("grammar", '"rhs"', '"lhs"', "rules cannot be read"),
    ],
    ids=lambda value: value[:24],
)
def test_what_the_engine_does_not_know_is_refused_by_name(game_with, part, old, new, cause):
    with pytest.raises(UsageError, match=rf"0\.tw-pddl .*{cause}"):
        game_with(**{part: (old, new)})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(game_data()).encode()[:3000], "cut off"),
        (b"", "cut off"),
        (b"\xff\xfe\x08Glul", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b"[1]", "no 'pddl_domain'"),
        (json.dumps(game_data() | {"grammar": 1}).encode(), "no 'grammar'"),
        (b" " * (MOST_BYTES + 1), "at most"),
        (None, "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_game_is_named(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "odd.tw-pddl").write_bytes(content)
    with pytest.raises(UsageError, match=rf"odd\.tw-pddl .*{cause}"):
        load_game(tmp_path / "odd.tw-pddl")


@pytest.mark.parametrize("part", ["pddl_domain", "grammar", "pddl_problem"])
def test_a_damaged_part_plays_or_is_refused(tmp_path, part):
    dice, refused = Random(0), 0
    for number in range(40):
        words = game_data("pick_two_obj_and_place")[part].replace("(", " ( ").replace(")", " ) ").split(" ")
        words[dice.randrange(len(words))] = dice.choice(["", "()", "(())", "-", "?a", dice.choice(words)])
        try:
            game = load_game(write_game(tmp_path / f"{number}.tw-pddl", **{part: " ".join(words)}))
            winning_commands(game, game.start)
        except UsageError:
            refused += 1
    assert 0 < refused < 40
