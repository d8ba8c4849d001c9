"""The options that several commands take, each described once."""

from pathlib import Path
from typing import Annotated

import typer

from .source import TABLE, File, Text, Texts, option, switch

OUTPUT = "Output"
LABEL = option(TABLE, "The column of classes.", "COLUMN")
SEED = "The seed of every random choice."

Model = Annotated[Path, typer.Argument(help="A model file written by --save.", readable=False)]
Classes = Annotated[Texts, option(TABLE, "Use only the rows of these classes.", "A,B")]
Positive = Annotated[Text, option(TABLE, "Set this class against all the others.", "A")]
Missing = Annotated[
    str, option(TABLE, "For a missing value: fill it in, drop its row, or error.", "WAY")
]
Extrapolate = Annotated[
    bool, switch(TABLE, "--extrapolate", "Answer also for rows far outside the training range.")
]
Specificity = Annotated[float, option(OUTPUT, "Give the sensitivity at this specificity.", "X")]
Output = Annotated[File, option(OUTPUT, "Write the result to a .csv or .json file.", "FILE")]
Report = Annotated[File, option(OUTPUT, "Write an HTML page with plots.", "FILE")]
Predictions = Annotated[
    File, option(OUTPUT, "Write each row's prediction to a .csv or .json file.", "FILE")
]
Full = Annotated[bool, switch(OUTPUT, "--full", "Print the long tables too.")]
AsJson = Annotated[bool, switch(OUTPUT, "--json", "Print one JSON object in place of text.")]
