"""Suites of runs: planning, running and reporting."""
