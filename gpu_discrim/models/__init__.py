"""Fitted rules and equations, and their saved form."""
