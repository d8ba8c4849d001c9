"""The deletion tree against exhaustive search, and the route that compiles it."""

import numpy as np

from gpu_discrim.kernels import numba_route
from gpu_discrim.kernels.marks import allocates


@allocates
def gram(matrix):
    return np.dot(matrix.T, matrix)


def corner(matrix):
    return matrix[0, 0]


def corner_of_gram(matrix):
    return corner(gram(matrix))


def test_a_marked_helper_may_allocate():
    compiled = numba_route.compile_function(corner_of_gram, gram, corner)
    assert compiled(np.array([[3.0, 1.0], [4.0, 2.0]])) == 25


def test_a_change_to_any_kernel_misses_the_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(numba_route.numba.config, "CACHE_DIR", str(tmp_path))

    def misses(digest):
        monkeypatch.setattr(numba_route, "_source_digest", lambda: digest)
        compiled = numba_route._compile_function.__wrapped__(corner)
        compiled(np.eye(2))
        return len(compiled.stats.cache_misses)

    assert [misses(digest) for digest in ("before", "before", "after")] == [1, 0, 1]
