"""The layers that read observations and score actions."""
