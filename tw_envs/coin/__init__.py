"""Coin Collector (Yuan et al. 2018)."""
