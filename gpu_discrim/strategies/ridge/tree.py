"""One task of the ridge tree: batches of nodes are relaxed, and then pruned or branched."""

from typing import NamedTuple

import numpy as np

from ...criteria.ridge_form import RidgeForm
from ...scheduling import costs
from ...scheduling.leaderboard import Leaderboard
from ...scheduling.space import Space
from ...scheduling.worker import Findings, Leaders, Worker
from ...utils.arrays import Array, Integers, Mask, Reals, listed, stacked
from . import nodes
from .nodes import AGE, CEILING, DUALS, SIZE
from .relaxation import N_STEPS, Pool, Relaxed, relax

# A node that is still undecided after so many passes is branched.
_OLDEST = 6
# Near the root passes are cheap, and a good α there gives every later node its ceiling.
_FEW_NODES, _PASSES_NEAR_THE_ROOT = 12, 2
# A feature stays in a node's row while its pull is above this. A check brings in so many more.
_WATCHED_PULL, _NEWCOMERS = 0.97, 16
_MOST_POOLED = 640
_LEAST_AT_STAKE = 0.01


def opening_values(form: RidgeForm, space: Space) -> Reals:
    """By size, a value that no subset exceeds; 0 below the included features."""
    values = np.zeros(form.blocks.n_features + 1)
    traces = (
        constant + gains[list(space.included)].sum() + np.cumsum([0, *-np.sort(-gains[space.free])])
        for constant, gains in form.opening_gains
    )
    values[len(space.included) :] = form.to_value(np.minimum(*traces))
    return values


def roots(form: RidgeForm, space: Space, sizes: Integers) -> Array:
    """One for each size, the smallest last. They watch the features that are best alone."""
    alone = form.opening_gains[0][1]
    ranked = space.free[np.argsort(-alone[space.free], kind="stable")]
    sizes, n_included = sizes[::-1], len(space.included)
    features = np.array([*space.included, *ranked[: sizes.max() + 2 * _NEWCOMERS]])
    places = np.tile(np.arange(len(features)), (len(sizes), 1))
    header = np.zeros((len(sizes), DUALS), dtype=np.int64)
    header[:, SIZE], header[:, CEILING] = (
        sizes,
        nodes.as_ceilings(opening_values(form, space)[sizes]),
    )
    weights = np.zeros((len(sizes), len(form.contrasts), form.blocks.widths[features].sum()))
    duals = np.zeros((*weights.shape[:2], form.factor.shape[1]))
    levels = np.sqrt(alone[features[sizes - 1]] + 1e-12) / 2
    pool = Pool(features, places < n_included, places < 0, weights, duals, levels, 0.0 * levels)
    return nodes.encode(form, header, pool, places < sizes[:, None] + 2 * _NEWCOMERS)


def highest_qualities(n_features: int, rows: Array) -> Reals:
    """By size, a quality that no subset of these open nodes exceeds."""
    highest = np.full(n_features + 1, -np.inf)
    np.maximum.at(highest, rows[:, SIZE], nodes.ceilings(rows) - 1.0)
    return highest


@np.errstate(all="ignore")
def explore(
    worker: Worker, rows: Array, board: Leaderboard, thresholds: Reals, overall: bool
) -> Findings:
    """Depth first, until a task's worth of work is done."""
    form, backend = worker.ridge_form, worker.backend
    sink = Leaders(worker, board.copy(), thresholds, overall)
    # A check holds a few numbers for each node, contrast and column.
    n_cells = form.contrasts.shape[0] * form.blocks.n_columns
    batch = int(np.clip(backend.memory // (48 * n_cells), 1, backend.node_batch))
    stack, nanoseconds = [rows], 0.0
    with backend.active():
        while stack and nanoseconds < costs.RIDGE_TASK_NANOSECONDS:
            worker.check_in()
            taken = [stack.pop()]
            while stack and sum(map(len, taken)) < batch:
                taken.insert(0, stack.pop())
            rows, limits = stacked(taken), 1.0 + sink.thresholds()
            rows = rows[nodes.ceilings(rows) > limits[0, rows[:, SIZE]]]
            if len(rows):
                count = nodes.n_fitting(form, rows[-batch:], _MOST_POOLED)
                done = _Pass(worker, rows[-count:], limits)
                sink.take(done.subsets, final=True)
                stack += [own for own in (rows[:-count], done.children) if len(own)]
                nanoseconds += done.nanoseconds
    return Findings(sink.board.news_since(board), stacked([rows[:0], *stack]), nanoseconds)


class _Newcomers(NamedTuple):
    nodes: Integers
    features: Integers


class _Pass:
    """Takes a batch of nodes to their `children`, and to `subsets` that need confirming."""

    def __init__(self, worker: Worker, rows: Array, limits: Reals) -> None:
        """`limits` are the values to exceed, laid out as thresholds are."""
        self._form, self._backend = worker.ridge_form, worker.backend
        form = self._form
        self._pool = pool = nodes.decode(form, rows)
        self._header, sizes = rows[:, :DUALS].astype(np.int64), rows[:, SIZE].astype(np.int64)
        self._widths = form.blocks.widths[pool.features]
        self._n_left = sizes - pool.is_fixed.sum(axis=1)
        self._constraints = constraints = worker.space.constraints
        self._is_free = ~(pool.is_fixed | pool.is_excluded)
        if constraints.binds:
            self._fixed = listed(pool.is_fixed, pool.features, form.blocks.n_features)
            self._is_free &= constraints.additions(self._fixed, pool.features, self._n_left - 1)
        traces = form.to_trace(limits[:, sizes])
        needed = traces[pool.is_fixed @ (self._widths - 1), np.arange(len(rows))]
        # Each further column raises what is needed by at least this much.
        self._prices = (
            np.maximum(np.diff(traces, axis=0).min(axis=0), 0) if len(traces) > 1 else 0.0 * sizes
        )
        expenses, scales = None, 0.0 * sizes
        if constraints.is_priced:
            # Every member costs the least price, so only what it costs beyond that is at stake.
            least = constraints.shares[worker.space.free].min(initial=1.0)
            scales = sizes / np.maximum(1.0 - least * sizes, _LEAST_AT_STAKE)
            expenses = scales[:, None] * np.maximum(constraints.shares[pool.features] - least, 0.0)
        narrowed = pool._replace(is_excluded=~(pool.is_fixed | self._is_free))
        self._on_device = relax(form, narrowed, sizes, self._prices, expenses)
        relaxed = Relaxed(
            *(own if own is None else self._backend.download(own) for own in self._on_device)
        )
        # For any rate of at least 0, a subset within the budget loses nothing by paying it on its
        # shares of the budget, and being given it once.
        self._rates = np.nan_to_num(scales * relaxed.levels**2 * relaxed.tolls, posinf=0.0)

        self._header[:, AGE] += 1
        ages, is_near_the_root = self._header[:, AGE], len(rows) <= _FEW_NODES
        must_branch = (relaxed.trace > needed) & (ages >= _PASSES_NEAR_THE_ROOT * is_near_the_root)
        must_branch = (must_branch | (ages >= _OLDEST)) & self._is_free.any(axis=1)
        # What the pool cannot prune, all features cannot prune either.
        base, gains = self._pool_gains()
        in_pool = base + _leading_sums(gains, self._n_left)
        is_checked = ~(in_pool > needed) | (~must_branch & (ages > 1)) | is_near_the_root
        is_checked |= self._n_left == 0
        checked = np.flatnonzero(is_checked)
        bounds, newcomers = self._check(checked, base[checked], gains[checked])
        is_alive = np.ones(len(rows), dtype=bool)
        is_alive[checked] = ~(bounds <= needed[checked])
        # Prices change with the thresholds, so a ceiling that outlives these must not rely on them.
        bounds += (self._prices * self._n_left)[checked] * (form.blocks.widths.max() - 1)
        self._header[checked, CEILING] = np.minimum(
            self._header[checked, CEILING], nodes.as_ceilings(form.to_value(bounds))
        )

        is_whole = self._n_left == 0
        # Near the root, the largest shares make a subset worth trying.
        self.subsets = self._rounded(relaxed, is_alive & (is_whole | is_near_the_root), sizes)
        self.children = self._children(relaxed, newcomers, is_alive & ~is_whole, must_branch)
        self.nanoseconds = costs.ridge_pass_nanoseconds(
            form, len(rows), int(self._widths.sum()), N_STEPS, len(checked)
        )

    def _pool_gains(self) -> tuple[Reals, Reals]:
        """The trace with the fixed features, and the free ones' gains, best first."""
        form, pool, relaxed, download = (
            self._form,
            self._pool,
            self._on_device,
            self._backend.download,
        )
        columns = form.xp.asarray(form.blocks.columns(pool.features))
        gains = download(form.gains(relaxed.duals, relaxed.whitening, columns, self._widths))
        base = download(form.constant(relaxed.duals, relaxed.whitening))
        if self._constraints.is_priced:
            base += self._rates
            gains -= self._rates[:, None] * self._constraints.shares[pool.features]
        base += np.sum(gains, axis=1, where=pool.is_fixed)
        if form.blocks.n_extra:
            gains -= self._prices[:, None] * (self._widths - 1)
        return base, np.sort(np.where(self._is_free, gains, -np.inf), axis=1)[:, ::-1]

    def _check(self, checked: Integers, base: Reals, gains: Reals) -> tuple[Reals, _Newcomers]:
        """These nodes' bounds over all features, and the best that the pool lacks."""
        form, relaxed, download = self._form, self._on_device, self._backend.download
        xp, n_left, blocks = form.xp, self._n_left[checked], form.blocks
        bounds, none = base + _leading_sums(gains, n_left), _Newcomers(np.arange(0), np.arange(0))
        if len(checked) == 0 or len(self._pool.features) == blocks.n_features:
            return bounds, none
        own = xp.asarray(checked)
        whitening = None if relaxed.whitening is None else xp.take(relaxed.whitening, own, axis=0)
        others = form.gains(xp.take(relaxed.duals, own, axis=0), whitening, None, blocks.widths)
        if blocks.n_extra:
            others -= xp.asarray(self._prices[checked, None] * (blocks.widths - 1))
        barred, constraints = np.zeros(blocks.n_features), self._constraints
        barred[self._pool.features] = -np.inf
        if constraints.binds:
            can_join = constraints.additions(
                self._fixed[checked], np.arange(len(barred)), n_left - 1
            )
            barred = np.where(can_join, barred, -np.inf)
        if constraints.is_priced:
            barred -= self._rates[checked, None] * constraints.shares[:-1]
        others += xp.asarray(barred)
        padded = np.pad(gains, ((0, 0), (1, n_left.max())), constant_values=(np.inf, -np.inf))
        last_taken = padded[np.arange(len(checked)), n_left]
        if len(beaten := np.flatnonzero(download(xp.max(others, axis=1)) > last_taken)) == 0:
            return bounds, none
        others = xp.take(others, xp.asarray(beaten), axis=0)
        count = min(blocks.n_features, max(_NEWCOMERS, int(n_left.max())))
        floors = xp.sort(others, axis=1, stable=False)[:, -count:]
        best = np.sort(np.hstack([download(floors), gains[beaten]]), axis=1)[:, ::-1]
        bounds[beaten] = base[beaten] + _leading_sums(best, n_left[beaten])
        near = last_taken[beaten, None] - 0.1 * np.abs(last_taken[beaten, None])
        is_near = (others >= floors[:, :1]) & (others > xp.asarray(near))
        places, features = map(download, xp.nonzero(is_near))
        return bounds, _Newcomers(checked[beaten][places], features)

    def _rounded(self, relaxed: Relaxed, chosen: Mask, sizes: Integers) -> Integers:
        pool, padding = self._pool, self._form.blocks.n_features
        chosen = chosen & (self._is_free.sum(axis=1) >= self._n_left)
        if not chosen.any():
            return np.zeros((0, 0), dtype=np.int64)
        merits = np.where(self._is_free[chosen], np.nan_to_num(relaxed.pulls[chosen]), -np.inf)
        merits[pool.is_fixed[chosen]] = np.inf
        ranked = pool.features[np.argsort(-merits, axis=1, kind="stable")[:, : sizes[chosen].max()]]
        return np.sort(np.where(np.arange(ranked.shape[1]) < sizes[chosen, None], ranked, padding))

    def _children(
        self, relaxed: Relaxed, newcomers: _Newcomers, is_open: Mask, must_branch: Mask
    ) -> Array:
        """Without the most wanted feature; the nodes that get another pass; and, last, with it."""
        form, pool = self._form, self._pool
        branching, waiting = (
            np.flatnonzero(is_open & must_branch),
            np.flatnonzero(is_open & ~must_branch),
        )
        parents, count = np.concatenate([branching, waiting, branching]), len(branching)
        if len(parents) == 0:
            return np.zeros((0, DUALS), dtype=np.int32)
        added, places = np.unique(newcomers.features[is_open[newcomers.nodes]], return_inverse=True)

        def widened(array: Array, n_more: int) -> Array:
            more = np.zeros((*array.shape[:-1], n_more), dtype=array.dtype)
            return np.concatenate([array, more], axis=-1)

        is_watched = widened(relaxed.pulls > _WATCHED_PULL, len(added))
        is_watched[newcomers.nodes[is_open[newcomers.nodes]], len(pool.features) + places] = True
        children = Pool(
            np.append(pool.features, added),
            widened(pool.is_fixed[parents], len(added)),
            widened(pool.is_excluded[parents], len(added)),
            widened(relaxed.weights[parents], form.blocks.widths[added].sum()),
            relaxed.duals[parents],
            relaxed.levels[parents],
            relaxed.tolls[parents],
        )
        header = self._header[parents]
        wanted = np.where(self._is_free, np.nan_to_num(relaxed.pulls), -1.0)[branching].argmax(
            axis=1
        )
        without, with_it = np.arange(count), np.arange(len(parents) - count, len(parents))
        children.is_excluded[without, wanted] = children.is_fixed[with_it, wanted] = True
        header[without, AGE] = header[with_it, AGE] = 0
        is_watched[:, 0] |= ~is_watched.any(axis=1)  # A row needs an entry.
        return nodes.encode(form, header, children, is_watched[parents])


def _leading_sums(descending: Reals, counts: Integers) -> Reals:
    """Of each row's first few; −inf if it has fewer."""
    leading = descending[:, : counts.max(initial=0)]
    sums = np.sum(leading, axis=1, where=np.arange(leading.shape[1]) < counts[:, None])
    return np.where(counts <= descending.shape[1], sums, -np.inf)
