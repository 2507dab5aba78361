"""symv, trmv, gbmv and their relatives in band and packed storage."""
