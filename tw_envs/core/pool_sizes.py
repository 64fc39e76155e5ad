"""How large a pool of games can be."""

UNLIMITED = 2**48  # the size of the pool that has no limit
MOST_GAMES = 1_000_000  # that are played one by one, for a score or a dataset
