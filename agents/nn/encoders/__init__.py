"""Networks that turn an observation's tokens into features."""
