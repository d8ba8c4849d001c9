"""Weka's ARFF file as a data frame."""

import csv

import pandas as pd

from ..errors import InputError
from .delimited import as_categorical
from .text import TextFile


def read_arff(file: TextFile, is_keyed: bool) -> pd.DataFrame:
    """If `is_keyed`, the first attribute names the rows."""
    from scipy.io.arff import ArffError, loadarff

    try:
        with file.path.open(encoding=file.encoding) as stream:
            rows, attributes = loadarff(stream)
    except (ArffError, csv.Error, IndexError, NotImplementedError, StopIteration, ValueError) as e:
        raise InputError(
            f"It is an ARFF file of a kind that is not read ({e}). Save it from Weka as CSV."
        ) from e
    if not len(rows):
        raise InputError("It has no data rows. Save or export the table again.")
    frame = pd.DataFrame(rows)
    for name, kind in zip(attributes.names(), attributes.types(), strict=True):
        if kind == "nominal":
            frame[name] = as_categorical(frame[name])
    return frame.set_index(frame.columns[0]) if is_keyed else frame
