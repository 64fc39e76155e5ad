"""Feature expectations (El Asri, Trischler and Gordon, section 5)."""
