"""What can be said before a study: expected criteria, optimal subsets and sample sizes."""

import lazy_loader

# Only a plan from a pilot needs the search, which is slow to import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
