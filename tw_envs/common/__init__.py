"""Plumbing that knows nothing of games: checks, files, extras, dice and aliases."""
