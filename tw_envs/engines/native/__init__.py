"""The engine that plays a world in Python."""
