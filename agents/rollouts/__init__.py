"""How steps are played, kept and put into batches."""
