"""ger, syr, syr2 and their relatives, and the copies of triangles that their kernel also makes."""
