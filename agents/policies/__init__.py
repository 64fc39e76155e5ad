"""SB3 policies: the networks put together, with `predict` and its memory."""
