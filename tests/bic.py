"""The entry points under `bic`, for tests of the engine that tuning would only slow and blur."""

from functools import partial

import gpu_discrim as gd

search, regress, assess, plan = (
    partial(function, criterion="bic") for function in (gd.search, gd.regress, gd.assess, gd.plan)
)
