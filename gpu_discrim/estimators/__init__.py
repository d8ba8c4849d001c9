"""The scikit-learn estimators that search for a subset."""
