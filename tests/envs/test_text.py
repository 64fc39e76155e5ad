import pytest
from textworld.challenges.tw_coin_collector.coin_collector import KB_PATH
from textworld.textgen import TextGrammar
from wording_tools import COIN_SYMBOLS, QAIT_SYMBOLS, QUEST_SYMBOLS, most_tokens, reachable_words, sentence_words

from tw_envs import Vocabulary
from tw_envs.coin import wording as coin
from tw_envs.coin.env import CoinCollectorEnv
from tw_envs.qait import catalogue
from tw_envs.qait import wording as qait
from tw_envs.qait.env import QAitEnv
from tw_envs.quests import generator as quests
from tw_envs.quests.env import QuestEnv
from tw_envs.text.grammar import house_rules
from tw_envs.text.tokenizer import prose, tokenize


def test_tokens():
    text = "-= Dish-Pit =-\nYou've  got the oven's 'key', don't you?"
    tokens = ["-=", "dish-pit", "=-", "you", "'ve", "got", "the", "oven", "'s", "key", ",", "don't", "you", "?"]
    assert tokenize(text) == tokens
    assert prose(" ".join(tokens)) == "-= Dish-pit =- You've got the oven's key, don't you?"


def test_encode_and_decode():
    vocabulary = Vocabulary(["go", "north"])
    assert vocabulary.encode("Go NORTH now") == [3, 4, vocabulary.unknown_id]
    assert vocabulary.decode([3, 4, 1, 0, 0]) == "go north <unk>"
    everything = list(range(1, len(qait.vocabulary())))
    assert qait.vocabulary().encode(qait.vocabulary().decode(everything)) == everything


def test_the_grammar_reads_as_textworld_reads_it():
    with open(f"{KB_PATH}/text_grammars/house_room.twg", encoding="utf-8") as file:
        theirs = TextGrammar.parse(file.read()).rules
    for symbol in ("dec_type", "028", "suffix_(r)", "suffix", "empty1", "inform7", "emptysupporter", "prefix"):
        assert house_rules()[symbol] == [each.full_form() for each in theirs[symbol].alternatives]


@pytest.mark.parametrize(("game", "symbols"), [(coin, COIN_SYMBOLS), (qait, QAIT_SYMBOLS), (quests, QUEST_SYMBOLS)])
def test_the_vocabulary_has_every_word_of_the_grammar(game, symbols):
    for symbol in symbols:
        assert reachable_words(game.grammar().rules, symbol) <= set(game.vocabulary().words)


def test_qaits_vocabulary_has_every_word_of_the_engine():
    words = sentence_words("engines/native/*.py", "qait/questions.py")
    assert "inedible" in words
    assert words <= set(qait.vocabulary().words)


def test_the_longest_coin_text_fits():
    rules = coin.grammar().rules
    command, coin_line, feedback = 4, 8, 9
    longest = most_tokens(rules, "dec") + 4 * most_tokens(rules, "room_desc_(dir)") + command + coin_line + feedback
    assert longest <= CoinCollectorEnv.lengths["text"]


def test_the_longest_quest_texts_fit():
    def most(*symbols):
        return sum(most_tokens(quests.grammar().rules, symbol) for symbol in symbols)

    instructions = [*["go/west"] * 3, "take", *["take/c", "unlock_key", "open"] * 2, "insert"]
    assert most("prologue", "epilogue", *["action_separator"] * 10, *instructions) <= QuestEnv.lengths["goal"]
    room = most("dec", "container", "container_filled", "supporter", "supporter_filled", "room_desc_(dir)")
    title_and_lists = 30
    assert room + title_and_lists <= QuestEnv.lengths["text"]


def test_the_longest_qait_text_fits():
    def most(*symbols):
        return sum(most_tokens(qait.grammar().rules, symbol) for symbol in symbols)

    prose_ = most("dec", "container", "container_filled", "supporter", "supporter_filled", *["room_desc_(dir)"] * 4)
    # The budget allows 60 things, of which at least one is a holder; spreading attributes adds a few.
    # A listed thing takes 4 tokens, and a food that can be cut and cooked takes up to 2 more.
    changeable = sum(bool({"cuttable", "cookable"} & thing.attributes) for thing in catalogue.THINGS)
    listing = 64 * 4 + 2 * changeable
    title_command_and_framing = 50
    assert prose_ + 2 * listing + title_command_and_framing <= QAitEnv.lengths["text"]
