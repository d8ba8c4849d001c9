"""A sample as the engine reads it: standardised columns, an outcome, and their moments."""
