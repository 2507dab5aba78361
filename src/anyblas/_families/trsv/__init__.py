"""trsv, tbsv and tpsv: a triangular solve with one right-hand side."""
