"""What tuning's batches would take on the host, in nanoseconds, and on a GPU, in calls."""

from ...criteria.statistic import Statistic
from ...kernels.class_pairs import ClassPairs
from ...utils.arrays import Integers

Work = tuple[float, int]
_NEWTON_STEPS = 5


def forward_work(statistic: Statistic, batch: int, n_steps: int) -> Work:
    recurrence, dataset = statistic.recurrence, statistic.dataset
    per_cell, n_calls = 8.0 * recurrence.feature_width, 40 + 12 * recurrence.feature_width
    if isinstance(recurrence, ClassPairs):
        per_cell += 25 * recurrence.node_width + 8 * recurrence.n_matrices
        n_calls += 60 + 8 * recurrence.node_width + 12 * recurrence.n_matrices
    if statistic.moments.dense is None:
        per_cell += dataset.n_rows / 8
    return per_cell * batch * dataset.n_columns * n_steps, n_calls * n_steps


def logistic_work(widths: Integers, n_rows: int, n_classes: int) -> Work:
    n_blocks = n_classes * (n_classes - 1) // 2
    per_row = (n_blocks * (widths + 1) * (0.5 + widths / 25) + 12 * n_classes).sum()
    return float(_NEWTON_STEPS * n_rows * per_row), _NEWTON_STEPS * (50 + 9 * n_blocks)


def quadratic_work(widths: Integers, n_rows: int, n_classes: int) -> Work:
    return float(n_rows * n_classes * (widths * (2 + widths / 20)).sum()), 25


def calibrating_work(n_cells: int) -> Work:
    return 30.0 * n_cells, 220
