"""Launch the tile walk, and turn its records into subsets."""

from typing import Any, NamedTuple

import numpy as np

from ..criteria.conditioning import tiles_in_single
from ..criteria.elimination import Elimination
from ..criteria.left_out import LeftOut as LeftOutStatistic
from ..criteria.statistic import Statistic
from ..data.constraints import Constraints
from ..kernels.allowances import ALLOWANCES, roundoff
from ..kernels.catalogue import Kernel
from ..kernels.recurrences import LeftOut
from ..utils.arrays import Array, Integers, flat
from .base import Backend, Survivors, in_single

# Their pairs are computed and held, so a tile with more is cut in two.
_MOST_STEM_FEATURES = 2048
# Far from the ends of float32's range.
_WIDEST_THRESHOLD = 1e12


class TileFeatures(NamedTuple):
    """fixed + stem + outer[k] + inner[j], for k < outer_limit[stem] and j < k + overlap."""

    fixed: list[int]
    inner: Integers
    outer: Integers
    overlap: int
    stems: Integers
    """(stems, stem size)."""
    outer_limit: Integers


def walks_in_single(statistic: Statistic, tile: TileFeatures, threshold: float) -> bool:
    if not tiles_in_single(statistic, tile.stems.shape[1] + 2):
        return False
    lowest = ALLOWANCES[type(statistic.recurrence)].lowest_threshold
    return threshold > lowest and 1 / _WIDEST_THRESHOLD < abs(threshold) < _WIDEST_THRESHOLD


def screen_tile(
    statistic: Statistic,
    backend: Backend,
    constraints: Constraints,
    tile: TileFeatures,
    threshold: float,
) -> Survivors:
    """The subsets that might beat `threshold`. `statistic` is on the backend's array library."""
    xp, dataset = backend.xp, statistic.dataset
    single = backend.screens_in_single and walks_in_single(statistic, tile, threshold)
    width = backend.team_width(None, single)
    n_panels = -(-len(tile.outer) // width)
    n_inner, n_outer = len(tile.inner), n_panels * width
    stem_features, stems = np.unique(tile.stems, return_inverse=True)
    n_stem_pairs = len(stem_features) * (n_inner + n_outer + len(stem_features))
    needed = 64 * statistic.recurrence.pair_width * n_stem_pairs
    if len(tile.stems) > 1 and (
        len(stem_features) > _MOST_STEM_FEATURES or needed > backend.memory
    ):
        return Survivors(np.zeros((0, 0), dtype=np.int64), complete=False)
    outer = np.append(tile.outer, np.full(n_outer - len(tile.outer), dataset.n_features))
    outer_start = 0 if np.array_equal(tile.inner, tile.outer) else n_inner
    first_stem = outer_start + n_outer
    local = np.concatenate([tile.inner[:outer_start], outer, stem_features])
    n_local = len(local)
    fixed = dataset.blocks.columns(tile.fixed)
    columns = np.append(dataset.blocks.first_columns(local), fixed)

    state = Elimination(statistic, 1, len(fixed), xp.asarray(columns))
    state.take(xp.arange(n_local, len(columns))[None, :])
    pairs = state.pairs(slice(0, n_inner), slice(outer_start, first_stem))
    panels = xp.empty((len(pairs), n_panels, n_inner, width), dtype=xp.float64)
    for index, pair in enumerate(pairs):
        panels[index, ...] = xp.permute_dims(
            xp.reshape(pair, (n_inner, n_panels, width)), (1, 0, 2)
        )
    del pairs, pair
    arguments: dict[str, Any] = {
        "n_teams": n_panels * len(tile.stems),
        "n_stems": len(tile.stems),
        "n_inner": n_inner,
        "outer_start": outer_start,
        "n_outer": n_outer,
        "n_local": n_local,
        "n_panels": n_panels,
        "n_stem_features": len(stem_features),
        "overlap": tile.overlap,
        "node": flat(xp, xp.stack(state.node)),
        "features": flat(xp, xp.stack(state.features)[:, 0, :n_local]),
        "panels": xp.reshape(panels, (-1,)),
        "stems": xp.asarray(stems.ravel().astype(np.int32)),
        "outer_limit": xp.asarray(tile.outer_limit.astype(np.int32)),
        "threshold": xp.asarray([threshold], dtype=xp.float64),
        **statistic.kernel_arguments(),
    }
    if len(stem_features):
        # A stem of one has no pairs within it.
        n_partners = arguments["n_partners"] = n_local if tile.stems.shape[1] > 1 else first_stem
        stem_pairs = state.pairs(slice(first_stem, n_local), slice(0, n_partners))
        arguments["stem_pairs"] = xp.reshape(
            stem_pairs[0] if len(stem_pairs) == 1 else xp.stack(stem_pairs), (-1,)
        )
    if over_rows := statistic.recurrence.over_rows:
        arguments |= _row_arguments(over_rows, state, n_local)
    if single:
        arguments |= _single_arguments(statistic, arguments)
    if constraints.binds:
        arguments["shares"] = xp.asarray(constraints.shares[local])
        arguments["room"] = xp.asarray([1.0 - constraints.shares[tile.fixed].sum()])
    if constraints.is_spaced:
        in_panels = tile.inner[:, None], outer.reshape(n_panels, 1, width)
        of_stems = stem_features[:, None], local[: arguments.get("n_partners", 0)]
        for name, (first, second) in (("panels", in_panels), ("stem_pairs", of_stems)):
            are_close = xp.asarray(constraints.clash(tile.fixed, first, second).ravel())
            for own in {name, f"single_{name}"} & arguments.keys():
                planes = xp.reshape(arguments[own], (-1, are_close.shape[0]))
                arguments[own] = xp.reshape(xp.where(are_close, xp.nan, planes), (-1,))

    kernel = Kernel("tile", statistic.recurrence, tile.stems.shape[1], single, constraints.binds)
    records, complete = backend.launch(kernel, arguments, width, 0, backend.capacity)
    members = [
        np.broadcast_to(np.array(tile.fixed, dtype=np.int64), (len(records), len(tile.fixed))),
        tile.stems[records[:, 0]],
        tile.outer[records[:, 1:2]],
        tile.inner[records[:, 2:3]],
    ]
    return Survivors(np.sort(np.hstack(members)), complete)


def _single_arguments(statistic: Statistic, given: dict[str, Any]) -> dict[str, Array]:
    xp, recurrence = statistic.xp, statistic.recurrence
    reals = {
        name: own
        for name, own in given.items()
        if not isinstance(own, int) and own.dtype == xp.float64
    }
    copies = in_single(xp, reals)

    def largest(name: str, n_values: int) -> Array:
        values = xp.reshape(copies[f"single_{name}"], (n_values, -1))
        return xp.maximum(xp.max(values, axis=1), -xp.min(values, axis=1))

    # For the sums over the rows, and the comparison itself.
    lowering = xp.abs(given["threshold"]) * roundoff(given.get("n_row_steps", 0) + 8)
    own = {"threshold": given["threshold"] - lowering}
    if isinstance(statistic, LeftOutStatistic):
        own["scales"] = statistic.tile_scales()
    else:
        of_pairs = (largest(name, recurrence.pair_width) for name in ("panels", "stem_pairs"))
        of_features = largest("features", recurrence.feature_width)
        own["scales"] = xp.concat([of_features, xp.maximum(*of_pairs)])
    return copies | in_single(xp, own)


def _row_arguments(recurrence: LeftOut, state: Elimination, n_local: int) -> dict[str, Any]:
    """The rows' state after the fixed columns, which follow the local ones."""
    xp, given = state.xp, state.statistic.row_arguments(state.columns)
    deviations: Array = given["deviations"].T
    sums: tuple[Array, ...] = (xp.zeros((deviations.shape[0], 1)),) * 2
    for step, pivot in enumerate(state.pivots):
        taken = deviations[:, n_local + step : n_local + step + 1]
        sums = recurrence.row_pivot(sums, pivot, taken)
        link = tuple(value[:, step, :] for value in state.links)
        deviations = recurrence.row_feature(deviations, link, taken)
    return {
        "n_row_steps": deviations.shape[0],
        "deviations": flat(xp, deviations[:, :n_local]),
        "sums": flat(xp, xp.stack(sums)),
        "constants": flat(xp, given["constants"]),
        "counts": given["counts"],
    }
