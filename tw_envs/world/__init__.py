"""What a game is made of, whichever engine plays it."""
