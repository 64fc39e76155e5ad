"""QAit: question answering with interactive text (Yuan et al. 2019)."""
