"""What follows each action: quests pay or fail, and the game may end."""

from .game import Edition
from .state import State
from .wording import in_words


def end_turn(state: State) -> str:
    """Returns what the game prints after the action's reply."""
    state.turns += 1
    quests, before, holds = state.game.quests, state.score, state.holds
    concerned = {index for subject in state.changed for index in state.game.concerned.get(subject, ())}
    state.changed = ()
    for index in sorted(concerned - state.finished):  # no event of the others can have come about
        if any(map(holds, quests[index].fail_events)):
            state.lost = True
            return _ending(state, "You lost!", state.turns)
        if any(map(holds, quests[index].win_events)):
            state.score += quests[index].reward
            state.finished |= {index}
    text = _score_notice(state.score - before)
    required = state.game.required_quests
    if required and required <= state.finished:
        state.won = True
        text += _ending(state, "The End", state.turns + 1)  # Inform has begun to count the next turn
    return text


def _score_notice(change: int) -> str:
    if not change:
        return ""
    how = "has just gone up" if change > 0 else "changed"
    return f"\n\nYour score {how} by {in_words(change)} point{'' if abs(change) == 1 else 's'}."


def _ending(state: State, banner: str, turns: int) -> str:
    edition = state.game.edition
    plural = "(s)" if edition < Edition.CURRENT else "" if turns == 1 else "s"
    tally = (
        f"{state.score} out of a possible {state.game.max_score}, in {turns + (edition == Edition.GATA)} turn{plural}"
    )
    return f"\n\n*** {banner} ***\n\nYou scored {tally}."
