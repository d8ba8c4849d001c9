"""A Parquet file as a data frame."""

from pathlib import Path

import pandas as pd

from ..errors import InputError
from ..tables.limits import refuse_oversize


def read_parquet(path: Path, is_keyed: bool) -> pd.DataFrame:
    """If `is_keyed`, the index holds row names: those that were stored, or the first column."""
    try:
        import pyarrow.parquet  # type: ignore[import-untyped, unused-ignore]
    except ImportError as error:
        raise InputError(
            "Parquet files need pyarrow. Install it with: pip install 'gpu-discrim[parquet]'"
        ) from error
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            refuse_oversize(file.metadata.num_rows, file.metadata.num_columns)
            frame: pd.DataFrame = file.read().to_pandas()
    except pyarrow.ArrowException as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"The Parquet data are damaged ({cause}). Write them again.") from error
    if frame.empty:
        raise InputError("It has no data rows. Save or export the table again.")
    # A named index is a column of the table, and may be the label.
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    frame.columns = pd.Index(map(str, frame.columns), dtype=object)
    if is_keyed and frame.index.dtype.kind in "iu":
        frame = frame.iloc[:, 1:].set_axis(pd.Index(frame.iloc[:, 0]))
    return frame
