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
from ..assessment.evaluation import Evaluation
from ..assessment.result import Assessed
from ..data.spectrum import Spectrum
from ..models.equation import Equation
from ..scheduling.plan import Plan
from ..scheduling.recipes import as_json
from ..selection.result import SearchResult, Selection
from ..utils.html import text, to_html
from ..utils.markup import Block, Grid, Heading
from . import plots

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 68rem; margin: 1rem auto; padding: 0 1rem }
p, td, h1 { overflow-wrap: anywhere }
td[style*=right] { white-space: nowrap }
h1 { font-size: 1.4rem; margin: 0 }
h3, summary { margin: 1.2rem 0 .3rem; font-size: 1.1rem; font-weight: bold }
summary { cursor: pointer }
p { margin: .3rem 0 }
table { border-collapse: collapse; margin: .6rem 0; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .7rem; border-bottom: 1px solid #ddd; vertical-align: top }
figure { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr));
         gap: 1rem; margin: 1.5rem 0; align-items: start }
img { width: 100% }
"""


def make_page(finding: Selection | Evaluation, title: str, facts: Mapping[str, object]) -> str:
    """`facts` tell how the run was made."""
    return f"""<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{text(title)}</title>
<style>{_STYLE}</style>
<h1>{text(title)}</h1>
{to_html([*finding.answer(), *finding.describe_notices()])}
<figure>{"".join(map(_picture, _drawings(finding)))}</figure>
{to_html([*finding.evidence(), *_provenance(_search_of(finding), facts)])}
</html>
"""


def _search_of(finding: Selection | Evaluation) -> Selection | None:
    if isinstance(finding, Evaluation):
        return finding.result if isinstance(finding, Assessed) else None
    return finding


def _drawings(finding: Selection | Evaluation) -> Iterator[Callable[[Axes], Axes]]:
    if isinstance(finding.model, Equation):
        yield from (partial(plots.predictions, finding), partial(plots.residuals, finding))
    else:
        yield from (partial(plots.discriminant_scores, finding), partial(plots.roc, finding))
        if isinstance(finding, Evaluation):
            yield partial(plots.calibration, finding)
    if isinstance(finding, Assessed):
        yield partial(plots.error_by_size, finding)
        yield partial(plots.selection_frequency, finding)
    if (result := _search_of(finding)) is not None:
        yield partial(plots.score_by_size, result)
        yield partial(plots.feature_map, result)
        if result.by_price:
            yield partial(plots.score_by_price, result)
        if result.plan is not None and Spectrum.of(result.plan.problem.prepared).is_smooth:
            yield from (partial(plots.spectra, result, centred=own) for own in (False, True))
    if isinstance(result, SearchResult) and result.inclusion_probabilities is not None:
        yield partial(plots.inclusion_probability, result)


def _picture(draw: Callable[[Axes], Axes]) -> str:
    figure, svg = Figure((6, 4.4), layout="constrained"), io.BytesIO()
    # The browser sets the text, in fonts that may have letters which Matplotlib's lack.
    with rc_context({"svg.fonttype": "none", "text.usetex": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        axes = draw(figure.add_subplot())
        figure.set_figheight(max(4.4, 1 + len(axes.get_yticks()) / 6))
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return f'<img alt="{text(axes.get_title())}" src="{source}">\n'


def _hardware_used(plan: Plan, backend: str) -> str:
    if backend != "cuda":
        return str(plan.host)
    hardware = plan.hardware
    return str(hardware) if hardware.devices else f"{hardware}, and a GPU for tuning"


def _provenance(result: Selection | None, facts: Mapping[str, object]) -> Iterator[Block]:
    rows = dict(facts)
    if result is not None and result.plan is not None:
        prepared = result.plan.problem.prepared
        dataset = prepared.dataset
        rows |= {
            "Data": f"{dataset.n_rows:,} rows, {dataset.n_candidates:,} features",
            **dict([prepared.outcome.describe()]),
            "SHA-256 of the values used": prepared.checksum,
            "Recipe": json.dumps(as_json(result.recipe), ensure_ascii=False),
            "Shrinkage used": f"{prepared.settings.shrinkage:.6g}",
            "Backend used": _hardware_used(result.plan, result.backend),
        }
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "pandas"))
    rows["Versions"] = f"gpu_discrim {__version__}, Python {platform.python_version()}, {libraries}"
    yield Heading("To repeat this run")
    yield Grid(["Item", "Value"], [[key, str(value)] for key, value in rows.items()], numeric=())
