"""The fitted rule, its saved form, and the scikit-learn estimator."""
