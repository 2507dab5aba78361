"""What the families of LU, Cholesky and QR share."""
