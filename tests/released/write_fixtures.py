"""Write a release's saved models and half-finished checkpoints, with what they must give.

Run it once for a release that changes a format, with that release on the path:

    PYTHONPATH=RELEASE python tests/released/write_fixtures.py

The files go to a folder named for the version, and are never rewritten. The tables are made up.
"""

import json
import os
import shlex
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from typer.testing import CliRunner

import gpu_discrim as gd
from gpu_discrim.cli import app

MODELS = {
    "two_classes": "search clinic.csv --label sick --exclude site,smoker,stage --costs yes=3",
    "three_classes": "search clinic.csv --label stage --exclude site,smoker,sick --min-size 3",
    "categories": "search clinic.csv --label stage --exclude sick --include site,smoker,m1",
    "logarithms": "search clinic.csv --label sick --exclude stage --include m0,m1 --log",
    "averaged": "search clinic.csv --label sick --exclude stage --average",
    "dropping": "search clinic.csv --label sick --exclude stage --include m1 --missing drop",
    "quadratic": "search clinic.csv --label stage --exclude site,smoker,sick --boundary quadratic",
    "equation": "regress clinic.csv --target m0 --exclude stage,sick --include site,m1",
}
CHECKPOINTS = {
    "exhaustive": "search narrow.csv --label y --criterion split --strategy exhaustive "
    "--exclude t,x29,x30,x31,x32,x33,x34,x35,x36,x37,x38,x39",
    "exhaustive_wide": "search wide.csv --label y --criterion bic --strategy exhaustive "
    "--max-size 4",
    "left_out": "search narrow.csv --label y --criterion loo --strategy exhaustive --max-size 6 "
    "--exclude t",
    "bound": "search narrow.csv --label y --criterion mahalanobis --strategy bound --exclude t",
    "bound_bic": "search narrow.csv --label y --criterion bic --strategy bound --exclude t",
    "auto": "search narrow.csv --label y --exclude t",
    "auto_wide": "search wide.csv --label y --max-size 4 --shrinkage 0.2",
    "regression": "regress narrow.csv --target t --criterion bic --strategy bound --exclude y",
    "spaced": "search wide.csv --label y --criterion pairwise --strategy bound --size 6 "
    "--shrinkage 0.3 --min-spacing 4",
}


def clinic(generator, n_rows):
    stage = np.arange(n_rows) % 3
    markers = generator.standard_normal((n_rows, 6)) + np.outer(stage, [0.9, 0.7, 0, -0.6, 0, 0])
    frame = pd.DataFrame(np.round(20 * 2**markers, 3)).add_prefix("m")
    frame["site"] = np.array(["east", "north", "west"])[
        (stage + generator.choice(3, n_rows, p=[0.6, 0.2, 0.2])) % 3
    ]
    frame["smoker"] = generator.choice(["never", "yes"], n_rows)
    frame.loc[2::11, "m1"] = frame.loc[5::13, "site"] = None
    return frame.assign(
        stage=np.array(["I", "II", "III"])[stage], sick=np.where(stage > 0, "yes", "no")
    )


def correlated(generator, n_rows, n_features):
    X, y = generator.standard_normal((n_rows, n_features)), np.arange(n_rows) % 2
    X[:, 1:] += 0.6 * X[:, :-1]
    X[:, :24:3] += 0.6 * y[:, None]
    return pd.DataFrame(X.round(3)).add_prefix("x").assign(y=np.array(["a", "b"])[y])


def command(text):
    output = CliRunner().invoke(app, [*shlex.split(text), "--json"], catch_exceptions=False)
    assert output.exit_code == 0, output.stderr
    return output.stdout


def stop_half_way(text, path):
    """Press Ctrl-C at the middle one of the reports of the longest step."""
    reports, left = [], [-1]

    def progress(report):
        reports.append(report.step)
        left[0] -= 1
        if left[0] == 0:
            raise KeyboardInterrupt

    with patch("gpu_discrim.report.progress.show_progress") as shown:
        shown.return_value.__enter__.return_value = progress
        shown.return_value.__exit__.return_value = False
        result = json.loads(command(f"{text} --threads 1"))
        proofs = [step for step in reports if step != "heuristic search"]
        longest = max(dict.fromkeys(proofs), key=proofs.count)
        places = [place for place, step in enumerate(reports) if step == longest]
        left[0] = places[len(places) // 2] + 1
        words = [*shlex.split(text), "--threads", "1", "--checkpoint", path]
        assert CliRunner().invoke(app, words).exit_code == 130
    leaders = {
        size: [[own["indices"], own["score"]] for own in result["by_size"][str(size)]]
        for size in result["proven_sizes"]
    }
    return {"command": text, "best": result["best"], "exact": result["exact"], "proven": leaders}


def main():
    folder = Path(__file__).parent / gd.__version__
    folder.mkdir()
    os.chdir(folder)
    generator = np.random.default_rng(2027)
    clinic(generator, 90).to_csv("clinic.csv", index=False)
    clinic(generator, 18).iloc[:, :8].to_csv("new_rows.csv", index=False)
    narrow = correlated(generator, 120, 40)
    target = narrow.iloc[:, :20:4].sum(axis=1) + 2 * generator.standard_normal(120)
    narrow.assign(t=target).to_csv("narrow.csv", index=False)
    correlated(generator, 50, 300).to_csv("wide.csv", index=False)
    for name, text in MODELS.items():
        command(f"{text} --save {name}.model.json")
        Path(f"{name}.predictions.json").write_text(
            command(f"predict {name}.model.json new_rows.csv")
        )
    for name, text in CHECKPOINTS.items():
        expected = stop_half_way(f"{text} --top 2", f"{name}.checkpoint.json")
        Path(f"{name}.result.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
