"""Cutting a search into chunks, running them, and merging what they find."""
