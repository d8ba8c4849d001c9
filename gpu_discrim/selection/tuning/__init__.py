"""`criterion="auto"`: choose a recipe by cross-validation. docs/tuning.md describes it."""
