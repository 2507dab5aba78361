"""im2col: the windows of an image as columns."""
