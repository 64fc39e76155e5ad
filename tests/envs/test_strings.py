import io
import pickle
import re
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from making import game_file
from playing import ALFWORLD, BUILT_IN, CHOICE, COIN, COOKING, GAME, QAIT, WORDS
from typists import side_by_side

import tw_envs
from tw_envs.cli import main
from tw_envs.engines.tw_make.interpreter import Interpreter
from tw_envs.wrappers import DiscreteActions, Strings

whole_registry = pytest.mark.parametrize("env_id", tw_envs.GAMES)
NONSENSE = ["go north then take coin", "go north. take coin", "go north\ntake coin", "", ":", "prendre la pièce 🪙"]
NONSENSE += [
    "x" * 10_000,
    " " * 100_000 + "?",
    "restart",
    "undo",
    "save",
    "quit",
    "script",
    "\\help",
    "\0",
    "take",
    None,
]


def started(env_id, **arguments):
    env = Strings(gym.make(env_id, **arguments))
    env.reset(seed=0, options={"game": 0})
    return env


def replies(env, *commands):
    return [env.step(command)[0] for command in commands]


@whole_registry
def test_gymnasiums_checker_passes(env_id, needed):
    env = Strings(gym.make(env_id, **needed))
    env.reset(seed=0)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*different from the unwrapped")
        check_env(env)


@whole_registry
def test_sync_and_async_vector_envs_give_what_single_envs_do(env_id, needed):
    singles = [Strings(gym.make(env_id, **needed)) for _ in range(2)]
    expected = [tuple(env.reset(seed=seed)[0] for seed, env in enumerate(singles))]
    commands = tuple(env.hint() for env in singles)
    expected.append(tuple(env.step(command)[0] for env, command in zip(singles, commands, strict=True)))
    for mode in ("sync", "async"):
        envs = gym.make_vec(env_id, 2, vectorization_mode=mode, wrappers=[Strings], **needed)
        first, (second, *_, info) = envs.reset(seed=0)[0], envs.step(commands)
        envs.close()
        assert [first, second] == expected
        assert info["understood"].tolist() == [True, True]


@whole_registry
def test_the_oracles_commands_win_as_a_model_writes_them(env_id, needed):
    env, over = started(env_id, **needed), False
    while not over:
        verb, *rest = env.hint().split()
        typed = rest[0][0] if verb == "go" and len(rest) == 1 else " ".join([verb.upper(), *rest])
        text, _, over, _, info = env.step(f"Thought: I will act. Then wait.\n**Action:** `{typed}`.\nDone")
        assert (text in env.observation_space, info["understood"]) == (True, True)
        assert {"objective", "won", "lost", "commands" if "commands" in info else "words"} <= info.keys()
    assert (info["won"], info["lost"], info["is_success"]) == (True, False, True)
    assert info.get("score") == info.get("max_score")


@pytest.mark.parametrize("env_id", BUILT_IN)
def test_nonsense_costs_one_turn_changes_nothing_and_is_answered(env_id):
    env = started(env_id)
    before = replies(env, "look", "i")
    for turn, command in enumerate(NONSENSE, 3):
        text, reward, _, _, info = env.step(command)
        assert (reward, info["understood"], env.unwrapped.steps) == (0, False, turn)
        assert text.endswith(("Type help for more.", "?"))
    assert replies(env, "l", "inventory") == before
    assert env.reset(seed=0, options={"game": 0})[0].endswith(before[0])
    assert "You are carrying" in before[1]


def test_only_offered_commands_reach_the_interpreter(monkeypatch):
    env, sent, play = started(GAME, files=game_file("kitchen"), backend="textworld"), [], Interpreter.play
    monkeypatch.setattr(Interpreter, "play", lambda self, command: (sent.append(command), play(self, command)))
    replies(env, *NONSENSE, "open knife", "x recipe", "pick the knife up")
    assert (sent[0], sent[1].rpartition(" ")[0], len(sent)) == ("examine cookbook", "take knife from", 2)


@pytest.mark.parametrize(("name", "count"), [("kitchen", 200), ("overfull", 100), ("treasure", 100), ("simple", 100)])
def test_typed_commands_get_the_compiled_games_reply(name, count):
    differing = [row for row in side_by_side(game_file(name), count) if row[1] != row[2]]
    assert len(differing) <= 0.03 * count, differing


def test_a_question_can_be_answered_and_a_tool_is_inferred():
    env = started(GAME, files=game_file("keycards"))
    assert replies(env, "take the pie", "get apple", "close a", "box", "take keycard a", "unlock gate with a") == [
        "(the pie)\nYou pick up the pie from the ground.",
        "You pick up the apple pie from the ground.",
        "Which do you mean, the A box or the keycard A?",
        "You close the A box.",
        "You pick up the keycard A from the ground.",
        "(the keycard A)\nYou unlock gate.",
    ]
    env = started(COOKING)
    food = env.unwrapped.engine.state.game.things[env.unwrapped.engine.state.game.recipe.first_food].name
    while "knife" not in env.unwrapped.turn.inventory or food not in env.unwrapped.turn.inventory:
        env.step(env.hint())
    assert env.step(f"slice {food}")[0].startswith(f"(with the knife)\nYou slice the {food}.")


def test_a_recipe_keeps_its_lines_and_a_chain_cannot_cheat():
    env = started(COOKING, commands="gata")
    recipe, chained = replies(env, "read recipe", "take knife then drop knife")
    assert "Recipe #1\n---------\nGather all" in recipe
    assert chained.startswith("Give one command at a time.\n\nCommands on offer include: take knife from")


@pytest.mark.parametrize("env_id", [CHOICE, WORDS])
def test_in_the_quests_part_of_a_name_will_do_and_the_key_may_be_left_out(env_id):
    full, short = started(env_id, quest=3), started(env_id, quest=3)
    shortened = 0
    while full.unwrapped.playing:
        command = full.hint()
        brief = command.partition(" with ")[0].partition(" from ")[0]
        shortened += brief != command
        assert short.step(brief)[:4] == full.step(command)[:4]
    assert shortened


@pytest.mark.parametrize("env_id", [CHOICE, WORDS])
def test_a_tool_or_a_holder_is_not_taken_for_the_thing(env_id):
    env, refused = started(env_id, quest=3), 0
    while env.unwrapped.playing:
        verb, *rest = (command := env.hint()).split()
        if {"with", "from"} & {*rest}:
            assert (env.step(f"{verb} {rest[-1]}")[4]["understood"], env.hint()) == (False, command)
            refused += 1
        env.step(command)
    assert refused == 2


def test_wrappers_below_are_played_through():
    limited = Strings(DiscreteActions(gym.make(COIN, level=1, max_episode_steps=2)))
    limited.reset(seed=0)
    assert [limited.step("dance")[3] for _ in range(2)] == [False, True]


def test_play_wraps_lines_and_shows_help_and_the_score(capsys, monkeypatch):
    env, commands = started(COOKING), []
    while env.unwrapped.playing:
        commands.append(env.hint())
        env.step(commands[-1])
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(["help", "i", *commands])))
    main(["play", COOKING, "--game", "0"])
    printed = capsys.readouterr().out
    assert all(
        part in printed for part in ("On offer now", "You are carrying", "3/4 >", "You won! Your score is 4 of 4.")
    )
    assert max(len(line.rpartition("> ")[2]) for line in printed.splitlines()) <= 60


FORMS = [
    "<think>\nAction: take coin\nNo, wait.\n</think>\n{}",
    "Action: take coin? No.\n</think>\n\n{}",
    "<THINKING>\\boxed{{take coin}}</THINKING><think>Action: take coin</think>Action: {}",
    "[THINK]<action>take coin</action>[/THINK]{}",
    "<|channel|>analysis<|message|>Action: take coin<|end|><|channel|>final<|message|>{}",
    "{}\n<think>Action: take coin",
    "<think>" + "Action: take coin\n" * 5_000 + "</think>{}",
    "Thought: my last Action: take coin failed.\n{}",
    "Thought: or <action>take coin</action>?\nAction: {}",
    "<think></think>{}",
    "I see.\n<action>\n{}\n</action>",
    "<action>{}",
    "<answer>{}</answer>",
    "So $\\boxed{{{}}}$.",
    "\\boxed{{\\text{{{}}}}}",
    '{{"action": "{}"}}',
    '```json\n{{"thought": "Action: take coin", "Command": "{}"}}\n```',
    "{{'action': '{}'}}",
    "```\n{}\n```",
    "I will go on.\r\n```text\r\n{}\r\n```",
    "Action:\n```\n{}\n```",
    "“{}”",
    "Thought: hm. Action: {}",
    "Thought: hm Action: {}. Observation: a coin. Action: take coin",
    "Action: {}\nObservation: A coin.\nAction: take coin",
    "{}\nObservation: A coin.\nAction: take coin",
    "<action>{}</action><observation>A coin.</observation><action>take coin</action>",
    "Observation: a room.\n1. **Next action:** *{}*",
    "Final answer: {}",
    "<think type='deep'>\nAction: take coin\n</think >{}",
    "<plan>\nAction: take coin\n</plan>{}",
    "<|begin_of_thought|>\nAction: take coin<|end_of_thought|><|begin_of_solution|>{}<|end_of_solution|>",
    "<|START_THINKING|>\nAction: take coin<|END_THINKING|><|START_RESPONSE|>{}<|END_RESPONSE|>",
    "<|channel>thought\nAction: take coin<channel|>{}",
    "Thought:\ntake coin\n{}",
    "Thought:\nAction: {}",
    "Reasoning: I have two options.\n- Action: take coin\n- Action: look\nFinal action: {}",
    "Observation: a room.\nThought: hm. Action: {}",
    '{{"thought": "<action>take coin</action>", "answer": "", "action": "{}"}}',
    "<answer>\\boxed{{{}}}</answer>",
    "<|ACTION|>{}<|END|>",
    "So <|begin_of_box|>{}<|end_of_box|>.",
    "[action]{}[/action]",
    "ACTION: [{}]",
    "### Action\n{}",
    "- {}",
    "{}<|im_end|>",
]


@pytest.mark.parametrize("form", FORMS, ids=lambda form: form[:40])
def test_the_command_is_found_in_a_reply_and_thoughts_are_never_played(form):
    env, plain = started(COIN), started(COIN)
    command = env.hint()
    assert env.step(form.format(command)) == plain.step(command)


@pytest.mark.parametrize(
    "reply", ["<think>\nAction: take coin", "Thought: take coin", "Thought:\ntake coin", "take coin</think>"]
)
def test_a_reply_that_is_all_thought_plays_nothing(reply):
    _, _, terminated, _, info = started(COIN, level=1).step(reply)
    assert (terminated, info["understood"]) == (False, False)


def test_a_parser_of_ones_own_reads_any_form_but_no_thoughts():
    env = Strings(gym.make(COIN, level=1), parse=lambda reply: (found := re.search(r"DO\((.*?)\)", reply)) and found[1])
    env.reset(seed=0)
    assert not env.step("<think>DO(take coin)</think>take coin")[4]["understood"]
    assert env.step("Action: go north. DO(Take the coin)")[4]["won"]
    with pytest.raises(tw_envs.UsageError, match="parse="):
        Strings(gym.make(COIN), parse="DO")


@pytest.mark.parametrize("last", ["inventory", "go north", "wait", "look", "no idea", "answer maybe"])
def test_in_qait_no_answer_is_a_loss_and_the_info_shows_it(last):
    env = Strings(gym.make(QAIT, question="existence", max_steps=2))
    for seed in range(8):
        env.reset(seed=seed)
        waited, (text, *_, info) = env.step("wait"), env.step(last)
        assert (waited[0][:12], waited[2], waited[4]["understood"]) == ("Time passes.", False, True)
        assert (info["won"], info["lost"], info["answered"], "no answer" in text) == (False, True, False, True)


@pytest.mark.parametrize(
    "form", ["answer {}", "wait {}", "Final answer: {}", "The answer is the {}.", '{{"answer": "{}"}}']
)
def test_an_answer_counts_in_any_form_even_if_it_is_a_command_too(form):
    env, answers = Strings(gym.make(QAIT, split="test", max_steps=1)), set()
    for game in range(12):
        env.reset(options={"game": game})
        answers.add(answer := env.unwrapped.asked.answer)
        info = env.step(form.format(answer))[4]
        assert (info["won"], info["answered"]) == (True, True)
    env.reset(seed=0)
    assert env.step(form.format("inventory"))[4]["answered"]


def test_in_qait_a_second_thing_may_be_named_and_the_reply_says_what_was_played():
    links = {"insert": "into", "slice": "with", "take": "from", "cook": "on"}
    full, short, met = *(Strings(gym.make(QAIT, question="attribute", split="test")) for _ in range(2)), set()
    for game in range(20):
        for env in (full, short):
            env.reset(options={"game": game})
        while short.unwrapped.playing:
            is_due = short.unwrapped.steps == 2
            verb = (command := f"insert {short.unwrapped.asked.name}" if is_due else short.hint()).split()[0]
            said = f"{command} {links[verb]} the {short.unwrapped.asked.name}" if verb in links else command
            text, *rest = full.step(said.replace("insert", "put") if game % 2 else said)
            expected, *same = short.step(command)
            assert rest == same
            assert (
                text
                == f'(Played as "{command}": the game picks any tool or place itself.)\n' * (verb in links) + expected
            )
            met.add(verb)
    assert met >= links.keys()


def test_no_reply_denies_a_command_that_the_game_has():
    compiled = started(GAME, files=game_file("kitchen"), backend="textworld")
    compiled.unwrapped.engine = None  # as in a game that only the interpreter can play
    for env, command in ((compiled, "eat knife"), (started(CHOICE), "unlock sky"), (started(WORDS), "grab key")):
        assert env.step(command)[0].startswith("That matches no command that")
    assert started(QAIT, question="attribute").step("take sword")[0].startswith("I did not understand that.")


class Parlour(tw_envs.ChoiceEnv):
    """Its commands have what Strings otherwise reads as labels, synonyms and chains, and outgrow its spaces."""

    COMMANDS = (
        "Answer: yes",
        "ask Dr. Moss",
        "read old letter",
        "help",
        "say stop, thief!",
        "mix salt and oil",
        "é" * 300,
    )
    lengths = {"goal": 1, "text": 1, "candidates": 2}  # noqa: RUF012

    def __init__(self):
        super().__init__(tw_envs.Vocabulary.from_text("Talk now."), tw_envs.ChoiceSpace(2, 1), games=1)

    def open_game(self, game):
        self.goal = self.text = self.vocabulary.pack("Talk now.")
        self.offer([*self.COMMANDS])

    def take_turn(self, action):
        self.played = self.command_from(action[0])
        return 0.0, False

    def outcome(self):
        return {"is_success": False}

    def idle_action(self):
        return np.int64(0)


def test_what_is_listed_plays_whatever_its_words_and_size():
    env = Strings(Parlour())
    assert env.reset()[1]["commands"] == list(Parlour.COMMANDS)
    typed = [
        (form.format(each), each) for each in Parlour.COMMANDS for form in ("{}", "Action: {}", "<action>{}</action>")
    ]
    for reply, command in [*typed, ("read letter", "read old letter"), ("ask the dr. moss", "ask Dr. Moss")]:
        assert (env.step(reply)[4]["understood"], env.unwrapped.played) == (True, command)
    assert "inventory" not in env.help()


@whole_registry
def test_a_state_is_restored_any_number_of_times_and_in_another_env(env_id, needed):
    env, other = started(env_id, **needed), Strings(gym.make(env_id, **needed))
    env.step("take")
    state, steps = env.get_state(), []
    while env.unwrapped.playing:
        steps.append((command := env.hint(), env.step(command)))
    for each in (env, env, other):
        each.set_state(pickle.loads(pickle.dumps(state)) if each is other else state)
        assert [(command, each.step(command)) for command, _ in steps] == steps


def test_a_state_keeps_the_parsers_open_question():
    env = started(GAME, files=game_file("keycards"))
    env.step("close a")
    state = env.get_state()
    env.step("look")
    env.set_state(state)
    assert replies(env, "box") == ["You close the A box."]


def test_alfworld_speaks_in_its_own_words_only():
    env = Strings(gym.make(ALFWORLD))
    opening, game = env.reset(seed=0)[0], env.unwrapped.pddl_game
    assert opening == game.start.feedback
    for command in ("help", "i", "dance", "look", env.hint()):
        expected = game.play(env.unwrapped.state, command).feedback
        assert env.step(f"<think>Hm.</think>Action: {command}")[0] == expected
