"""QAit's catalogue, worlds and questions, against the original's figures and against their labels."""

import gc
import sys
from collections import Counter

import numpy as np
import pytest
from playing import MAPS, QAIT, QUESTIONS, make

from tw_envs.qait import catalogue, statistics
from tw_envs.world.description import DOORWAY, INVENTORY, room_with


def test_the_catalogue_has_the_originals_proportions():
    names_and_nouns = {kind: (len(things), len({t.noun for t in things})) for kind, things in catalogue.BY_KIND.items()}
    assert names_and_nouns == {
        **{"container": (10, 3), "oven": (4, 1), "supporter": (37, 15), "stove": (6, 2), "barbecue": (12, 4)},
        **{"door": (16, 2), "key": (5, 1), "object": (41, 16), "food": (45, 25)},
    }
    assert (len(catalogue.NOUNS), len(catalogue.ADJECTIVES)) == (69, 63)


def test_the_parser_can_tell_every_word_apart():
    first_words = {thing.name.split()[0] for thing in catalogue.THINGS if " " in thing.name}
    words = [*first_words, *catalogue.NOUNS, *catalogue.MADE_UP]
    assert len({word[:9] for word in words}) == len(words)  # Inform reads nine letters


@pytest.mark.parametrize("map", MAPS)
def test_original_matches_the_reference(map):
    ours = statistics.survey(map, games=500)
    for name, figures in statistics.ORIGINAL.items():
        if name != "tokens in the first text":  # the reference has too few games for that
            assert ours[name].mean == pytest.approx(figures[MAPS.index(map)], abs=4 * ours[name].error + 0.005), name
    assert 70 <= ours["tokens in the first text"].mean <= 100
    assert 0.04 <= ours["location: answer is inventory"].mean <= 0.09
    assert 0.66 <= ours["existence: guessed from the question"].mean <= 0.76


def questions(count, **arguments):
    env = make(QAIT, **arguments)
    env.reset(seed=0)
    for _ in range(count):
        env.reset()
        yield env


def test_original_location_has_13_answers():
    assert len({env.asked.answer for env in questions(400, question="location", map="random")}) == 13


@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.parametrize("map", MAPS)
def test_strict_labels_are_true_and_cannot_be_guessed(question, map):
    by_words, by_template, in_holders = [], [], 0
    for env in questions(500 if question == "location" else 4000, question=question, map=map, variant="strict"):
        world, asked = env.engine.world, env.asked
        words = set(asked.name.split())
        fitting = [index for index, thing in enumerate(world.things) if words <= set(thing.name.split())]
        if question == "existence":
            truth = "yes" if fitting else "no"
        elif question == "attribute":
            (thing,) = fitting
            truth = "yes" if asked.attribute in world.things[thing].attributes else "no"
        else:
            (place,) = (world.places[thing] for thing in fitting)
            assert place != DOORWAY
            in_holders += place >= 0
            truth = (
                world.things[place].noun
                if place >= 0
                else "inventory"
                if place == INVENTORY
                else world.room_names[room_with(place)]
            )
        assert asked.answer == truth
        by_words.append((env.goal, truth))
        by_template.append((asked.template, truth))
    if question == "location":
        assert in_holders > 100
    else:
        assert np.mean(list(statistics.held_out_guesses(by_words))) <= 0.54
        assert np.mean(list(statistics.held_out_guesses(by_template))) <= 0.54


def test_made_up_names_differ_between_splits_in_strict_alone():
    def names(variant, split):
        return {env.asked.name for env in questions(150, question="attribute", variant=variant, split=split)}

    train, valid, test = (names("strict", split) for split in ("train", "valid", "test"))
    assert len(train | valid | test) == len(train) + len(valid) + len(test)
    assert names("original", "train") & names("original", "test")


def test_training_draws_fresh_questions_and_held_out_games_keep_theirs():
    assert len({env.goal for env in questions(20, games=1)}) > 3
    assert len({env.goal for env in questions(20, games=1, split="test")}) == 1
    assert make(QAIT, split="valid").games == 500


def test_the_answer_mask_does_not_tell_the_truth():
    for question, count in zip(QUESTIONS, (13, 2, 2), strict=True):
        masks = Counter(env.mask[env.action_space.columns[3]] for env in questions(30, question=question))
        assert [sum(mask) for mask in masks] == [count]


def test_new_games_leave_nothing_behind():
    def blocks_after(count):
        for _ in questions(count, question="attribute", map="random"):
            pass
        gc.collect()
        return sys.getallocatedblocks()

    warm = blocks_after(3000)
    assert blocks_after(6000) - warm < 3000  # less than one object for each new game
