"""geam and dgmm: work on each element of matrices, whose lines may lie across each other."""
