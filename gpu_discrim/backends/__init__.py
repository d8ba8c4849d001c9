"""The backends, and the screens that prepare their launches and read their survivors."""
