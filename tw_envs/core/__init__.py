"""The spaces and base envs that every game builds on."""
