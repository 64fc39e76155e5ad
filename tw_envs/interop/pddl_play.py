"""An episode of a `.tw-pddl` game, as TextWorld reports it under ALFWorld's wrappers."""

from functools import lru_cache
from typing import Any

from textworld import EnvInfos
from textworld.core import GameState
from textworld.logic import Proposition, Variable

from ..engines.pddl.game import NamedFact, PddlGame
from ..engines.pddl.loading import load_game
from ..engines.pddl.planning import winning_commands


class PddlPlay:
    def __init__(self, file: str, digest: str, wanted: EnvInfos) -> None:
        self._file, self._game, self._wanted = file, load_game(file, digest), wanted

    def reset(self) -> GameState:
        self._state = self._game.start
        self._plan: list[str] | None = None  # what is left of the expert's, for as long as it is followed
        self._facts: tuple[object, list[Any]] = None, []  # the latest, and the fluents that they hold for
        if "walkthrough" in self._wanted.extras:
            self._walkthrough = list(self._game.walkthrough or self._winning_plan())
        return self._report(**{"extra.gamefile": self._file})

    def step(self, command: str) -> GameState:
        command, moves = command.strip(), self._state.moves
        self._state = self._game.play(self._state, command)
        if self._state.moves > moves:
            self._plan = self._plan[1:] if self._plan and self._plan[0] == command else None
        return self._report(last_command=command, score=int(self._state.won), done=self._state.won)

    def close(self) -> None:
        pass

    def _winning_plan(self) -> list[str]:
        if self._plan is None:
            self._plan = winning_commands(self._game, self._state) or []
        return self._plan[:]

    def _report(self, **own: object) -> GameState:
        state, wanted = self._state, self._wanted
        report = GameState(own, feedback=state.feedback, won=state.won, lost=False, moves=state.moves)
        report.update(admissible_commands=list(state.commands), command_templates=self._game.rules.templates[:])
        if wanted.facts:
            if self._facts[0] != state.fluents:
                changing = map(_proposition, self._game.changing_facts(state))
                self._facts = state.fluents, [*_lasting_facts(self._game), *changing]
            report["facts"] = self._facts[1][:]
        if wanted.policy_commands:
            report["policy_commands"] = self._winning_plan()
        if "expert_plan" in wanted.extras:
            report["extra.expert_plan"] = self._winning_plan() or ["look"]  # as ALFWorld's expert, it is never empty
        if "walkthrough" in wanted.extras:
            report["extra.walkthrough"] = self._walkthrough
        return report


@lru_cache(maxsize=256)
def _lasting_facts(game: PddlGame) -> list[Any]:
    return list(map(_proposition, game.lasting_facts()))


@lru_cache(maxsize=2**16)
def _proposition(fact: NamedFact) -> Any:
    return Proposition(fact.predicate, [Variable(*argument) for argument in fact.arguments])
