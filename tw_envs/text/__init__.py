"""Tokens, vocabularies and the grammar that words the games."""
