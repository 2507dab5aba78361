// What a structured matrix has on its diagonal. triangles.py has the same numbers.

enum { STORED_DIAGONAL, UNIT_DIAGONAL, REAL_DIAGONAL, ZERO_DIAGONAL };
