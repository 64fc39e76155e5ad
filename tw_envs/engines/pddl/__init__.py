"""Plays TextWorld's `.tw-pddl` games, such as ALFWorld's, by the rules and in the words that each file holds."""
