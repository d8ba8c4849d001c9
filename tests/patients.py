"""A small table of forty patients with three rows each, and ways to hand it in."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from gpu_discrim.data.classes import Classes
from gpu_discrim.data.sample import take_sample
from gpu_discrim.options import Options

from .test_cli import invoke

CASES = Path(__file__).with_name("cases")
N = 120
RANDOM = np.random.default_rng(0)
NOISE = pd.DataFrame(RANDOM.normal(size=(N, 3)), columns=list("abc"))
ROW = np.arange(N)
PATIENT = ROW // 3
STATUS = PATIENT % 2
LEVEL = RANDOM.normal(10, 1.5, N).round(2)
AGE = RANDOM.integers(20, 80, N)


def case(name):
    X = pd.read_csv(CASES / f"{name}.csv")
    return X, X.pop("status")


def run(*arguments):
    output = invoke(*arguments, "--json")
    assert output.exit_code == 0, output.stderr
    return json.loads(output.stdout)


def refusal(*arguments):
    output = invoke(*arguments)
    assert output.exit_code == 2, output.stdout
    return output.stderr


def sample_of(X, y=STATUS, **options):
    return take_sample(X, y, Options(**options), Classes)


def coded(values, code, count=3):
    return np.where(ROW % (N // count) == 7, code, values)
