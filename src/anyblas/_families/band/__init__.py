"""gtsv, gbsv, pbsv, and the factorisations of band matrices."""
