"""The public functions that search and score, and what they return."""
