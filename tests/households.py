"""Small `.tw-pddl` games in the shape of ALFWorld's, with a domain and a grammar of our own."""

import json
import random
from pathlib import Path

DOMAIN = """
(define (domain flat) ; comments and capitals mean nothing
 (:requirements :adl :typing :action-costs)
 (:types agent location receptacle object rtype otype)
 (:predicates
  (atLocation ?a - agent ?l - location) (holds ?a - agent ?o - object) (busy ?a - agent) (seen ?x - object)
  (receptacleAtLocation ?r - receptacle ?l - location) (inReceptacle ?o - object ?r - receptacle)
  (receptacleType ?r - receptacle ?t - rtype) (objectType ?o - object ?t - otype) (canContain ?t - rtype ?k - otype)
  (openable ?r - receptacle) (opened ?r - receptacle) (pickupable ?o - object) (toggleable ?o - object)
  (isToggled ?o - object) (isOn ?o - object) (isClean ?o - object) (isHot ?o - object) (isCool ?o - object))
 (:functions (total-cost) - number)
 (:action Look :parameters (?a - agent) :precondition () :effect (seen ?a))
 (:action Inventory :parameters (?a - agent) :precondition () :effect (seen ?a))
 (:action Examine :parameters (?a - agent ?o - object)
  :precondition (or (holds ?a ?o) (exists (?l - location, ?r - receptacle) (inReceptacle ?o ?r)))
  :effect (seen ?o))
 (:action Walk :parameters (?a - agent ?here ?there - location ?r - receptacle)
  :precondition (and (atLocation ?a ?here) (receptacleAtLocation ?r ?there))
  :effect (and (not (atLocation ?a ?here)) (atLocation ?a ?there) (increase (total-cost) 1)))
 (:action Open :parameters (?a - agent ?r - receptacle)
  :precondition (and (openable ?r) (not (opened ?r)) NEAR) :effect (opened ?r))
 (:action Shut :parameters (?a - agent ?r - receptacle) :precondition (and (opened ?r) NEAR) :effect (not (opened ?r)))
 (:action Take :parameters (?a - agent ?o - object ?r - receptacle)
  :precondition (and NEAR (inReceptacle ?o ?r) (pickupable ?o) (not (busy ?a)) (or (opened ?r) (not (openable ?r))))
  :effect (and (holds ?a ?o) (busy ?a) (not (inReceptacle ?o ?r))))
 (:action Put :parameters (?a - agent ?o - object ?r - receptacle ?t - rtype ?k - otype)
  :precondition (and NEAR (holds ?a ?o) (receptacleType ?r ?t) (objectType ?o ?k) (canContain ?t ?k)
                     (or (opened ?r) (not (openable ?r))))
  :effect (and (inReceptacle ?o ?r) (not (holds ?a ?o)) (not (busy ?a))))
 (:action Wash :parameters (?a - agent ?o - object ?r - receptacle)
  :precondition (and NEAR (holds ?a ?o) (or (receptacleType ?r SinkBasinType) OLD_SINKS)) :effect (isClean ?o))
 (:action Warm :parameters (?a - agent ?o - object ?r - receptacle)
  :precondition (and NEAR (holds ?a ?o) (receptacleType ?r MicrowaveType)) :effect (and (isHot ?o) (not (isCool ?o))))
 (:action Chill :parameters (?a - agent ?o - object ?r - receptacle)
  :precondition (and NEAR (holds ?a ?o) (receptacleType ?r FridgeType)) :effect (and (isCool ?o) (not (isHot ?o))))
 (:action Switch :parameters (?a - agent ?o - object ?r - receptacle)
  :precondition (and NEAR (toggleable ?o) (inReceptacle ?o ?r))
  :effect (and (isToggled ?o) (when (isOn ?o) (not (isOn ?o))) (when (not (isOn ?o)) (isOn ?o))))
 HELP)
""".replace("NEAR", "(exists (?l - location) (and (atLocation ?a ?l) (receptacleAtLocation ?r ?l)))")

CONTENTS = "[{o.indefinite + ' ' + o.name | inreceptacle(o:object, r:receptacle)}]"
RULES = {
    "intro": ["Welcome.\n\n#room#\n\n#task#"],
    "room": ["Around you, you see [{#item# | receptacleatlocation(r:receptacle, l:location)}]."],
    "item": ["{r.indefinite} {r.name or r.id}"],
    "view": [
        ("opened(r:receptacle)", f"In the {{r.name}} is {CONTENTS}."),
        ("not_opened(r:receptacle)", "You closed the {r.name}."),
        ("openable(r:receptacle)", "The {r.name} is closed."),
        f"On the {{r.name}} is {CONTENTS}.",
    ],
    "hands": [
        ("busy(a:agent)", "You are carrying [{o.name | holds(a:agent, o:object)}]."),
        "You are carrying nothing.",
    ],
    "thing": [("ishot(o:object)", "It is hot."), ("iscool(o:object)", "It is cold."), "It is normal."],
    "list_empty": ["nothing"],
    "list_separator": [", "],
    "list_last_separator": [", and "],
}
PHRASES = {
    "Look": ("look", "#room#"),
    "Inventory": ("inventory", "#hands#"),
    "Examine": ("examine {o}", "#thing#"),
    "Walk": ("go to [{r.name | receptacleatlocation(r:receptacle, there:location)}]", "You are at {r.name}. #view#"),
    "Open": ("open {r}", "#view#"),
    "Shut": ("close {r}", "#view#"),
    "Take": ("take {o} from {r}", "You take the {o.name}."),
    "Put": ("move {o} to {r}", "The {o.name} is in the {r.name}."),
    "Wash": ("clean {o} with {r}", "The {o.name} is clean."),
    "Warm": ("heat {o} with {r}", "The {o.name} is hot."),
    "Chill": ("cool {o} with {r}", "The {o.name} is cool."),
    "Switch": ("use {o}", "The {o.name} is on."),
    "Help": ("help", "Available commands:\n  look\n"),
}
EDITIONS = ("current", "2021", "patched")

RECEPTACLES = ["Cabinet", "Cabinet", "CounterTop", "Desk", "Fridge", "Microwave", "Sink", "Shelf"]
THINGS = ["Apple", "Apple", "Mug", "Mug", "Egg", "Egg"]
_PLACED = "(exists (?o - object ?r - receptacle) (and (objectType ?o {0}Type) (receptacleType ?r {1}Type) {2}))"
_IN = "(inReceptacle ?o ?r)"
TASKS = {
    "pick_and_place_simple": ("put a {} in {}", _PLACED, _IN),
    "look_at_obj_in_light": (
        "look at {} under the desklamp",
        "(exists (?a - agent ?o ?t - object ?r - receptacle ?l - location) (and (objectType ?o {0}Type) {2}))",
        "(holds ?a ?o) (toggleable ?t) (isToggled ?t) (inReceptacle ?t ?r) (receptacleAtLocation ?r ?l) "
        "(atLocation ?a ?l)",
    ),
    "pick_clean_then_place_in_recep": ("put a clean {} in {}", _PLACED, f"(isClean ?o) {_IN}"),
    "pick_heat_then_place_in_recep": ("put a hot {} in {}", _PLACED, f"(isHot ?o) {_IN}"),
    "pick_cool_then_place_in_recep": ("put a cool {} in {}", _PLACED, f"(isCool ?o) {_IN}"),
    "pick_two_obj_and_place": (
        "put two {} in {}",
        _PLACED,
        f"{_IN} (exists (?p - object) (and (not (= ?o ?p)) (objectType ?p {{0}}Type) (inReceptacle ?p ?r)))",
    ),
}


def grammar(task, edition="current"):
    rules = {
        name: [{"rhs": each} if isinstance(each, str) else {"condition": each[0], "rhs": each[1]} for each in options]
        for name, options in (RULES | {"task": [f"Your task is to: {task}."]}).items()
    }
    text = f'grammar :: """\n{json.dumps(rules, indent=1)}\n""";\n' + "".join(
        f'action {name} {{\n template :: "{template}";\n feedback :: "{feedback}";\n}}\n'
        for name, (template, feedback) in PHRASES.items()
    )
    if edition == "2021":
        return text.replace("move {o} to", "put {o} in/on").replace("at {r.name}.", "at {there.name}.")
    return text


def domain(edition="current"):
    has_help, has_old_sinks = edition != "2021", edition != "current"
    text = DOMAIN.replace("OLD_SINKS", "(receptacleType ?r ShelfType)" * has_old_sinks)
    return text.replace("HELP", "(:action Help :parameters (?a - agent) :precondition () :effect (seen ?a))" * has_help)


def problem(goal, seed):
    """The two cabinets share a spot. Nothing starts on the shelf, where the tasks want things."""
    dice = random.Random(seed)
    receptacles = [f"{kind}_bar_{n}{'_bar_SinkBasin' * (kind == 'Sink')}" for n, kind in enumerate(RECEPTACLES)]
    kinds = [kind.replace("Sink", "SinkBasin") for kind in RECEPTACLES]
    things = [f"{kind}_bar_{n}" for n, kind in enumerate(THINGS)]
    objects = {"agent": ["agent1"], "receptacle": receptacles, "object": [*things, "DeskLamp_bar_0"]}
    objects |= {"location": [f"loc_bar_{n}" for n in range(len(receptacles))]}
    objects |= {"rtype": [f"{kind}Type" for kind in dict.fromkeys(kinds)]}
    objects |= {"otype": [f"{kind}Type" for kind in dict.fromkeys([*THINGS, "DeskLamp"])]}
    facts = ["atLocation agent1 loc_bar_0", "objectType DeskLamp_bar_0 DeskLampType", "toggleable DeskLamp_bar_0"]
    facts += ["inReceptacle DeskLamp_bar_0 Desk_bar_3"]
    facts += [f"canContain {rtype} {otype}" for rtype in objects["rtype"] for otype in objects["otype"]]
    for n, (each, kind) in enumerate(zip(receptacles, kinds, strict=True)):
        facts += [f"receptacleType {each} {kind}Type", f"receptacleAtLocation {each} loc_bar_{max(n, 1)}"]
        facts += [f"openable {each}"] * (kind in ("Cabinet", "Fridge", "Microwave"))
    for each, kind in zip(things, THINGS, strict=True):
        facts += [f"objectType {each} {kind}Type", f"pickupable {each}"]
        facts += [f"inReceptacle {each} {dice.choice(receptacles[:-1])}"]
    declared = "\n".join(f"{name} - {type_name}" for type_name, names in objects.items() for name in names)
    stated = "\n".join(f"({fact})" for fact in facts)
    return f"(define (problem p{seed}) (:domain flat)\n(:objects\n{declared})\n(:init\n{stated})\n(:goal (and {goal})))"


def game_data(task_type="pick_and_place_simple", seed=0, edition="current"):
    sentence, goal, wanted = TASKS[task_type]
    thing = THINGS[seed % len(THINGS)]
    return {
        "pddl_domain": domain(edition),
        "grammar": grammar(sentence.format(thing.lower(), "shelf"), edition),
        "pddl_problem": problem(goal.format(thing, "Shelf", wanted.format(thing)), seed),
        "solvable": True,
    }


def write_game(path, task_type="pick_and_place_simple", seed=0, edition="current", **changes):
    """One game. `changes` replace parts of its JSON."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(game_data(task_type, seed, edition) | changes))
    return path


def write_data(folder, games=6, edition="current", splits=("train", "valid_train", "valid_seen", "valid_unseen")):
    """A folder as `alfworld-download` leaves it, with `games` games in each split that take the tasks in turn."""
    for number, split in enumerate(splits):
        for game in range(games):
            task_type, seed = list(TASKS)[game % len(TASKS)], 1000 * number + game
            trial = Path(folder, "json_2.1.1", split, f"{task_type}-Thing-None-Shelf-{number}", f"trial_{game:04}")
            write_game(trial / "game.tw-pddl", task_type, seed, edition)
    return Path(folder)
