"""The command line, and what it runs: the benchmark, the tuner and the self-check."""
