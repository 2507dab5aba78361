"""getrf, getrs, getri, gesv and matinv."""
