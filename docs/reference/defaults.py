"""Makes the reference show a default such as `Options.top` by its value."""

from contextlib import suppress

import griffe


class DefaultValues(griffe.Extension):
    def on_function(self, *, func, loader, **kwargs):
        for parameter in func.parameters:
            if isinstance(parameter.default, griffe.ExprName | griffe.ExprAttribute):
                # A name from another package is not loaded, and stays as it is written.
                with suppress(KeyError, griffe.AliasResolutionError):
                    named = loader.modules_collection[parameter.default.canonical_path]
                    if named.is_attribute:
                        parameter.default = named.value
