"""python -m benchmarks [SECTION ...] [--data FOLDER]"""

import argparse
from pathlib import Path

from threadpoolctl import threadpool_limits

from . import constraints, features, narrow, one_thread, whole_machine
from .bands import bands
from .costs import cost_model
from .measuring import header
from .precision import precision
from .rules import rules
from .tables import DATA_FOLDER
from .wide_proofs import least_shrinkage, wide_peers, wide_proofs

SECTIONS = {
    section.__name__: section
    for section in (
        one_thread.walks,
        one_thread.wide,
        narrow.bound,
        narrow.narrow,
        one_thread.heuristics,
        one_thread.regression,
        one_thread.shapes,
        wide_proofs,
        wide_peers,
        least_shrinkage,
        constraints.groups,
        constraints.constraints,
        cost_model,
        precision,
        whole_machine.processes,
        whole_machine.threads,
        whole_machine.defaults,
        whole_machine.growth,
        whole_machine.reading,
        whole_machine.assessments,
        rules,
        bands,
        features.features,
        features.scaling,
        features.starts,
        whole_machine.cluster,
    )
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("sections", nargs="*", help=f"by default all of: {', '.join(SECTIONS)}")
    parser.add_argument(
        "--data",
        type=Path,
        default=DATA_FOLDER,
        help="a folder with ionosphere.csv, sonar.csv, colon.csv and srbct.csv, labels last",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    header()
    with threadpool_limits(1):
        for name in arguments.sections or SECTIONS:
            SECTIONS[name](arguments.data)


if __name__ == "__main__":
    main()
