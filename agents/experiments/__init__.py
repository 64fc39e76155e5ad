"""Presets, runs, suites and reports."""
