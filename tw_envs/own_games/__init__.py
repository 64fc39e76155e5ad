"""The user's own TextWorld games."""
