"""gemm, and the routines that run on its kernels: gemmt, syrk, syr2k, symm and trmm."""
