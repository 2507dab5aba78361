"""Trials of a device's kernels: the search for their parameters, and the self-test."""
