"""One self-contained HTML page: the summary, the plots, and what is needed to repeat the run."""

import base64
import io
import json
import platform
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from importlib.metadata import version

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import __version__
from ..assessment.result import Assessed
from ..scheduling.recipes import as_json
from ..selection.result import RegressionResult, SearchResult, Selection
from ..utils.html import text, to_html
from ..utils.markup import Block, Grid, Heading, Paragraph
from . import plots

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 68rem; margin: 2rem auto; padding: 0 1rem }
p, td, h1 { overflow-wrap: anywhere }
td[style*=right] { white-space: nowrap }
h3 { margin: 1.6rem 0 .4rem }
table { border-collapse: collapse; margin: .6rem 0; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .7rem; border-bottom: 1px solid #ddd; vertical-align: top }
figure { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr));
         gap: 1rem; margin: 1.5rem 0; align-items: start }
img { width: 100% }
"""


def make_page(outcome: Selection | Assessed, title: str, facts: Mapping[str, object]) -> str:
    """`facts` tell how the run was made."""
    result = outcome.result if isinstance(outcome, Assessed) else outcome
    blocks = list(outcome.summary())
    # The pictures follow the summary's first section.
    opening = next(n for n, block in enumerate(blocks) if n and isinstance(block, Heading))
    notices: list[Block] = [*map(Paragraph, outcome.notices)]
    notices[:0] = [Heading("Notices")] if notices else []
    return f"""<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{text(title)}</title>
<style>{_STYLE}</style>
<h1>{text(title)}</h1>
{to_html([*blocks[:opening], *notices])}
<figure>{"".join(map(_picture, _drawings(outcome, result)))}</figure>
{to_html([*blocks[opening:], *_provenance(result, facts)])}
</html>
"""


def _drawings(outcome: Selection | Assessed, result: Selection) -> Iterator[Callable[[Axes], Axes]]:
    if isinstance(result, RegressionResult):
        yield from (partial(plots.predictions, outcome), partial(plots.residuals, outcome))
    else:
        yield from (partial(plots.discriminant_scores, outcome), partial(plots.roc, outcome))
    if isinstance(outcome, Assessed):
        yield partial(plots.error_by_size, outcome)
        yield partial(plots.selection_frequency, outcome)
    yield partial(plots.score_by_size, result)
    yield partial(plots.feature_map, result)
    if isinstance(result, SearchResult) and result.inclusion_probabilities is not None:
        yield partial(plots.inclusion_probability, result)


def _picture(draw: Callable[[Axes], Axes]) -> str:
    figure, svg = Figure((6, 4), layout="constrained"), io.BytesIO()
    # The browser sets the text, in fonts that may have letters which Matplotlib's lack.
    with rc_context({"svg.fonttype": "none", "text.usetex": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        axes = draw(figure.add_subplot())
        figure.set_figheight(max(4, 1 + len(axes.get_yticks()) / 6))
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return f'<img alt="{text(axes.get_title())}" src="{source}">\n'


def _provenance(result: Selection, facts: Mapping[str, object]) -> Iterator[Block]:
    assert result.plan is not None
    prepared = result.plan.problem.prepared
    dataset = prepared.dataset
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "pandas"))
    rows = {
        **facts,
        "Data": f"{dataset.n_rows:,} rows, {dataset.n_candidates:,} features",
        **dict([prepared.outcome.describe()]),
        "SHA-256 of the values used": prepared.checksum,
        "Recipe": json.dumps(as_json(result.recipe), ensure_ascii=False),
        "Shrinkage used": f"{prepared.settings.shrinkage:.6g}",
        "Backend used": result.plan.hardware,
        "Versions": f"gpu_discrim {__version__}, Python {platform.python_version()}, {libraries}",
    }
    yield Heading("To repeat this run")
    yield Grid(["Item", "Value"], [[key, str(value)] for key, value in rows.items()], numeric=())
