"""The ridge tree: branch and bound that needs no non-singular set, and so suits wide tables."""
