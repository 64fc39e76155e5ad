"""A game of your own: Coin Collector with doors. Usage: python own_game.py [STEPS]"""

import gymnasium as gym

import tw_envs
from tw_envs import DIRECTIONS, DOORWAY, NO_EXIT, Dice, Passage, RoomWording, Thing

GOAL = "Find the coin and take it."
ROOMS = "attic cellar chapel gallery kitchen library pantry parlour studio vault".split()
MOODS = "bright cold cramped damp draughty dusty gloomy quiet tidy warm".split()
COLOURS = "black blue brown green grey red white yellow".split()
WORDING = "You are in the room. A closed, an open door leads. coin"
VOCABULARY = tw_envs.Vocabulary.from_text(tw_envs.ENGINE_WORDS, GOAL, WORDING, *ROOMS, *MOODS, *COLOURS)
COIN = 0  # its index among the things


class Corridor(tw_envs.World):
    def word_room(self, room):
        dice, pack = Dice(f"{self.seed}/{room}"), VOCABULARY.pack
        passages = [Passage(None, pack(f"You are in the {dice.pick(MOODS)} {dice.pick(ROOMS)}."))]
        for direction, word in enumerate(DIRECTIONS):
            if (door := self.doors.get((room, direction))) is not None:
                rest = f"{self.things[door].name} leads {word}."
                passages.append(Passage(door, pack(f"An open {rest}"), closed=pack(f"A closed {rest}")))
        return RoomWording("", tuple(passages))


class Doors(tw_envs.WorldEnv):
    """Open each door on the way to the coin."""

    lengths = {"goal": 8, "text": 64}  # noqa: RUF012

    def __init__(self, level: int = 5, **shared):
        self.level = tw_envs.checks.whole_number("level", level, 1, len(COLOURS) + 1)
        actions = tw_envs.WordSpace({"verb": ["go", "open", "take"], "noun": [*DIRECTIONS, "coin"]})
        super().__init__(VOCABULARY, actions, **shared)  # split, games, backend, max_steps and so on
        self.goal = VOCABULARY.pack(GOAL)

    def make_world(self, game):
        seed = f"doors/{self.level}/{self.split}/{game}"
        dice, colours = Dice(seed), list(COLOURS)
        exits, doors = [[NO_EXIT] * 4 for _ in range(self.level)], {}
        things = [Thing("coin", "object", frozenset({"portable"}))]
        for room in range(self.level - 1):
            way = dice.pick([direction for direction in range(4) if exits[room][direction] == NO_EXIT])
            back = tw_envs.opposite(way)
            exits[room][way], exits[room + 1][back] = room + 1, room
            doors[room, way] = doors[room + 1, back] = len(things)
            things.append(Thing(f"{dice.pop(colours)} door", "door", frozenset({"openable"})))
        places = (tw_envs.floor_of(self.level - 1), *[DOORWAY] * (self.level - 1))
        return Corridor(seed, tuple(map(tuple, exits)), 0, tuple(things), places, doors, frozenset(doors.values()))

    def begin_episode(self):
        self.show("restart")

    def take_turn(self, action):
        command, world = self.command_from(action), self.engine.world
        door = world.doors.get((self.engine.state.room, action[1]))
        if command.startswith("open") and door is not None:  # "open north" means the door on that side
            command = f"open {world.things[door].name}"
        self.play(command)
        won = self.engine.state.holds(COIN)
        return float(won), won

    def outcome(self):
        return {"is_success": self.engine.state.holds(COIN)}

    def idle_action(self):
        return self.action_from("take north")

    def oracle_action(self):
        world, state = self.engine.world, self.engine.state
        way = tw_envs.routes_to(world, self.level - 1).directions.get(state.room)
        if way is None:
            return self.action_from("take coin")
        return self.action_from(f"{'open' if world.doors[state.room, way] in state.closed else 'go'} {DIRECTIONS[way]}")


gym.register("Me/Doors-v0", Doors)

if __name__ == "__main__":
    import sys

    import tw_agents

    tw_envs.check_game("Me/Doors-v0")
    print(tw_envs.references("Me/Doors-v0", level=2, max_steps=6))
    steps = int(sys.argv[1]) if sys.argv[1:] else 60_000
    envs = tw_agents.make_vec_env("Me/Doors-v0", n_envs=32, level=2, max_steps=15)  # short enough to win by luck
    options = {"learning_rate": 3e-3, "n_steps": 32, "batch_size": 256, "n_epochs": 2, "gamma": 0.9, "ent_coef": 0.02}
    model = tw_agents.WordPPO("WordPolicy", envs, **options).learn(steps)
    rows = tw_envs.evaluate(model, "Me/Doors-v0", level=2, max_steps=6)
    print(f"Won {sum(row['is_success'] for row in rows)} of {len(rows)} unseen games.")
