"""Plays the games of `tw-make`: natively from their `.json`, or in TextWorld's interpreter."""
