"""Networks that turn features into scores of words or of whole commands."""
