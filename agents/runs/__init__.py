"""Single runs: presets, training, and run folders."""
