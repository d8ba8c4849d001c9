"""Results as people read them: in the terminal, in pictures, on a page and in a spreadsheet."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["plots"])
