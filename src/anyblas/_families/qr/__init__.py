"""geqrf, orgqr, ormqr and gels."""
