"""Other ways to play any game."""
