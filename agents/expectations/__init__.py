"""Feature expectations, after El Asri, Trischler and Gordon: the loss, SCIRL and the aliasing probe."""
