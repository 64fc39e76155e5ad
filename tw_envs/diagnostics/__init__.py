"""Measurements and checks of the games themselves."""
