"""An honest error: the whole procedure repeated in each fold of a cross-validation."""
