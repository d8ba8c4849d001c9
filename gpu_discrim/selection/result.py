"""What a search returns."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ..criteria import find_definition
from ..data.classes import Classes
from ..errors import InputError
from ..models.equation import Equation
from ..models.linear import LinearModel
from ..models.rule import Rule
from ..scheduling.plan import Plan
from ..scheduling.recipes import as_json
from ..utils.arrays import Reals
from ..utils.markup import Block, Details, Grid, Heading, Paragraph
from ..utils.summary import Summarised
from ..utils.wording import count_for_json, count_text, duration_text, score_text, sizes_text
from .candidates import Candidate, best_of_each_size, near_the_best, price_text
from .prices import Offer, best_by_price, describe_prices

if TYPE_CHECKING:
    import pandas as pd

_MOST_LISTED, _FIRST_SIZES = 30, 10


@dataclass(frozen=True, eq=False)
class Selection(Summarised):
    """What the results of `search` and `regress` have in common."""

    best: Candidate
    """The subset with the highest score. If a `size` was given or tuned, the best of that size, or
    of the nearest smaller size that has a valid subset."""
    by_size: dict[int, list[Candidate]]
    """For each size that has a valid subset, up to `top` candidates, best first."""
    beats_no_features: bool
    """Whether `best` does better than using no feature at all. If not, and no features or size were
    asked for, the rule or equation gives it no weight."""
    exact: bool
    """Whether it is proven that no subset that could take the place of `best` scores higher on this
    table. That promises nothing about new rows."""
    upper_bound: float
    """A score that no such subset exceeds. It equals `best.score` if `exact`, and is infinite where
    no bound is known."""
    proven_sizes: tuple[int, ...]
    """The sizes whose whole list in `by_size` is proven. `best` can be proven without its size's
    list, and the reverse."""
    n_subsets: int
    """How many subsets were scored or ruled out. What an unfinished branch and bound ruled out is
    not counted."""
    criterion: str
    """The name of the score. Under `criterion="auto"`, the one that tuning chose."""
    recipe: dict[str, Any]
    """The options that repeat this search on the same rows and groups without tuning, as in
    `search(X, y, **result.recipe)`."""
    recipe_text: str
    """The recipe's main choices, in a sentence."""
    strategy: str
    """The methods that ran, joined by `+`, such as `"beam+bound"`."""
    backend: str
    """Where they ran: `"cuda"`, `"cpu"` or `"numpy"`."""
    seconds: float
    """The time taken, with tuning and the earlier runs of a checkpoint."""
    stopped: str | None
    """`"time_limit"`, `"interrupt"` or `"cluster_lost"` if the search ended early, otherwise
    `None`."""
    notices: tuple[str, ...]
    """What was left out and why, doubts about the data, and how to get a missing proof."""
    plan: Plan | None
    """The prepared data and the options. It is `None` in a fitted estimator."""

    @property
    @abstractmethod
    def model(self) -> LinearModel:
        """The rule or the equation."""

    @property
    def chooses_size(self) -> bool:
        """False if `best` is merely the largest subset, as the score rises with every feature."""
        return "size" in self.recipe or not find_definition(self.criterion, Classes).size_chooser

    @cached_property
    def by_price(self) -> list[Offer]:
        """The best subset at each total price, cheapest first; empty without `feature_costs`.

        Its first use, which includes printing the result, runs up to 60 brief searches at lower
        budgets. If the search was stopped, or `plan` is `None`, it draws only on `by_size`.
        """
        if self.best.price is None:
            return []
        highest = self.upper_bound if "size" not in self.recipe else math.inf
        plan = None if self.stopped else self.plan
        return best_by_price(self.by_size, self.proven_sizes, highest, plan)

    @property
    def rate(self) -> float:
        """Subsets covered in a second."""
        return min(self.n_subsets, 10**300) / self.seconds

    def to_dict(self) -> dict[str, Any]:
        """Everything but `plan` as JSON values, under the attributes' names."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "plan"} | {
            "best": self.best.to_dict(),
            "by_size": {
                str(size): [candidate.to_dict() for candidate in candidates]
                for size, candidates in self.by_size.items()
            },
            "recipe": as_json(self.recipe),
            "upper_bound": self.upper_bound if math.isfinite(self.upper_bound) else None,
            "proven_sizes": list(self.proven_sizes),
            "n_subsets": count_for_json(self.n_subsets),
            "notices": list(self.notices),
            "rate": self.rate,
            "by_price": [offer.to_dict() for offer in self.by_price],
        }

    def to_frame(self) -> "pd.DataFrame":
        """The candidates of `by_size` as a pandas data frame.

        Returns:
            One row for each candidate. The columns are `size`, `rank`, `score`, `proven` (its
            size's list), `best`, `features` (joined by semicolons) and, with prices, `price`.
        """
        import pandas as pd

        rows = [
            (
                size,
                rank,
                own.score,
                size in self.proven_sizes,
                own == self.best,
                "; ".join(own.features),
            )
            for size, candidates in self.by_size.items()
            for rank, own in enumerate(candidates, start=1)
        ]
        frame = pd.DataFrame(rows, columns=["size", "rank", "score", "proven", "best", "features"])
        if self.best.price is not None:
            frame["price"] = [own.price for listed in self.by_size.values() for own in listed]
        return frame

    def answer(self) -> Iterator[Block]:
        # Where the best is merely the largest, the table says more.
        if self._leads_with_sizes:
            yield Heading("Best of each size")
            yield best_of_each_size(
                self.by_size, self.best, self.criterion, self._proven, _FIRST_SIZES
            )
        yield from self.describe_best()
        yield Paragraph(
            "The score was maximised on this table, so it does not estimate accuracy. assess does."
        )
        yield from self.describe_model()

    def evidence(self) -> Iterator[Block]:
        if len(self.by_price) > 1:
            yield from describe_prices(self.by_price, self.best, self.criterion)
        compared = self.by_size, self.best, self.criterion, self._proven
        yield from near_the_best(
            *compared, sizes_compete="size" not in self.recipe and self.chooses_size
        )
        yield Paragraph(
            f"Covered {count_text(self.n_subsets)} subsets in {duration_text(self.seconds)} "
            f"({self.rate:.3g} a second); backend {self.backend}, strategy {self.strategy}."
        )
        if len(self.by_size) > (_FIRST_SIZES if self._leads_with_sizes else 1):
            yield Details("The best subset of every size", [best_of_each_size(*compared)])

    @property
    def _leads_with_sizes(self) -> bool:
        return self.beats_no_features and not self.chooses_size and len(self.by_size) > 1

    @property
    def _proven(self) -> set[int]:
        """The sizes whose best subset is proven."""
        return {*self.proven_sizes, *[len(self.best.features)] * self.exact}

    def describe_best(self) -> Iterator[Block]:
        size, proof = len(self.best.features), "proven" if self.exact else "not proven"
        if not self.exact and self.proven_sizes:
            proof += f"; proven sizes: {sizes_text(self.proven_sizes)}"
        if not self.beats_no_features:
            yield Heading(
                f"No subset{'' if self.exact else ' that was found'} beats using no features"
            )
            unweighted = " It gets no weight, so every row gets the same prediction."
            verdict = f"scores worse under {self.criterion} than using none"
            if "size" in self.recipe:
                verdict = "predicts held-out rows no better than chance would allow"
            yield Paragraph(
                f"The one below {verdict}." + unweighted * (not self.model.coefficients.any())
            )
        yield Heading(
            f"Best subset: {size} feature{'s' * (size > 1)}, "
            f"{self.criterion} = {score_text(self.best.score)} ({proof})"
        )
        yield Paragraph(", ".join(self.best.features))
        if self.best.price is not None:
            yield Paragraph(f"Its price is {price_text(self.best.price)}.")
        yield Paragraph(self.recipe_text)
        if not self.exact and math.isfinite(self.upper_bound):
            yield Paragraph(
                f"No subset scores above {score_text(self.upper_bound)}, so this one is at most "
                f"{self.upper_bound - self.best.score:.3g} from the optimum."
            )

    @abstractmethod
    def describe_model(self) -> Iterator[Block]: ...

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(best={self.best!r}, exact={self.exact}, "
            f"criterion={self.criterion!r}, backend={self.backend!r})"
        )


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult(Selection):
    """What `search` returns. `print` it, or show it in a notebook, for a summary."""

    rule: Rule
    """The discriminant rule of `best`, fitted on all rows. With `average`, the rule averaged over
    subsets."""
    inclusion_probabilities: Reals | None
    """With `average`, for each column of X the total weight of the subsets that hold it, where
    weights are proportional to exp(bic / 2). Otherwise `None`."""
    average_is_approximate: bool
    """Whether subsets that matter may be missing from the average."""

    @property
    def model(self) -> Rule:
        """The same as `rule`."""
        return self.rule

    def to_dict(self) -> dict[str, Any]:
        """Everything but `plan` as JSON values, with the rule as `save` would write it."""
        inclusion = self.inclusion_probabilities
        return super().to_dict() | {
            "rule": self.rule.to_dict(),
            "inclusion_probabilities": None if inclusion is None else inclusion.tolist(),
        }

    def inclusion_by_name(self, with_included: bool = True) -> dict[str, float]:
        """The inclusion probabilities of the features that the averaged rule uses.

        Args:
            with_included: Whether to list the features of `include`, whose probability is 1.

        Returns:
            A probability for each feature or group, by name, highest first.

        Raises:
            InputError: The search was made without `average=True`.
        """
        if (inclusion := self.inclusion_probabilities) is None:
            raise InputError("Inclusion probabilities need a search with average=True.")
        names = dict(zip(self.rule.indices, self.rule.features, strict=True))
        if self.plan is not None:
            menu, given = self.plan.problem.menu, () if with_included else self.plan.options.include
            hidden = menu.owners(self.plan.problem.dataset.names.find(given))
            names = {at: menu.names[at] for at in menu.owners(names) if at not in hidden}
        return {
            names[at]: float(inclusion[at]) for at in sorted(names, key=lambda at: -inclusion[at])
        }

    def describe_model(self) -> Iterator[Block]:
        rule, inclusion = self.rule, self.inclusion_probabilities
        if inclusion is not None:
            listed = list(self.inclusion_by_name(with_included=False).items())[:_MOST_LISTED]
            yield Heading(
                f"Inclusion probabilities{' (approximate)' * self.average_is_approximate}"
            )
            rows = [[name, f"{own:.3f}"] for name, own in listed]
            yield Grid(["Feature", "Probability"], rows, numeric=(1,))
        yield Heading(
            f"{'Rule' if inclusion is None else 'Averaged rule'}, in the table's own units"
        )
        if inclusion is not None and len(rule.terms) > 2 * _MOST_LISTED:
            yield Paragraph(f"It has {len(rule.terms):,} terms. Save it to see them.")
        else:
            yield from _weights(rule)


@dataclass(frozen=True, eq=False, repr=False)
class RegressionResult(Selection):
    """What `regress` returns. `print` it, or show it in a notebook, for a summary."""

    equation: Equation
    """The regression equation of `best`, fitted on all rows."""
    r_squared: float
    """R² of that equation on the same rows, so it is optimistic."""

    @property
    def model(self) -> Equation:
        """The same as `equation`."""
        return self.equation

    def to_dict(self) -> dict[str, Any]:
        """Everything but `plan` as JSON values, with the equation's terms and coefficients."""
        equation = self.equation
        described = {
            "terms": list(equation.terms),
            "coefficients": equation.coefficients[0].tolist(),
            "intercept": float(equation.intercepts[0]),
        }
        return super().to_dict() | {"equation": described}

    def describe_model(self) -> Iterator[Block]:
        yield Heading("Equation, in the table's own units")
        yield from _weights(self.equation)
        yield Paragraph(f"On the rows that it was fitted to, R² is {self.r_squared:.4f}.")


def _weights(model: LinearModel) -> Iterator[Block]:
    """So many that they would push the rest off the screen are shown on request."""
    if model.coefficients.size <= 2 * _MOST_LISTED:
        yield from model.summary()
    else:
        yield Paragraph(f"It has {len(model.terms):,} terms.")
        yield Details("The weights", list(model.summary()))
