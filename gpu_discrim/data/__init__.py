"""From a table to a checked dataset and its class moments."""
