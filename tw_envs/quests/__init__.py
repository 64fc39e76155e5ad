"""The de-aliasing quests (El Asri, Trischler and Gordon)."""
