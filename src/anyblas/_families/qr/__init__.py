"""geqrf and gels."""
