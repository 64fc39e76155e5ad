"""The engine that compiles a world with TextWorld and plays the game file."""
