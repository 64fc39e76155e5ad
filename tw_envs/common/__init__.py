"""Plumbing that knows nothing of games: checks, files, extras and dice."""
