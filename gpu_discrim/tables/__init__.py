"""From a frame to typed columns and labels, and their encoding as numbers."""
