"""Auxiliary losses, and the feature expectations of El Asri, Trischler and Gordon."""
