"""The one significance test: a gain over its standard error, two-sided, by Student's t.

The error comes from a paired bootstrap of the test set, plus the spread of seeds where that is
known. A gain is significant exactly when its 95% interval leaves out 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import mpmath
import numpy as np
from numpy.typing import NDArray

SIGNIFICANCE = 0.05
RESAMPLES = 1000
SEED = 12345
# With five, chance alone puts them all on one side one time in 16.
FEWEST_SOURCES = 6
_MOST_FREEDOM = 1000  # beyond this, t is within 0.2% of the normal distribution

Figures = NDArray[np.float64]  # (1 + RESAMPLES,): on the test set itself, then on each resample


@dataclass(frozen=True)
class Estimate:
    """A score or a gain, half the width of its 95% interval, and the p-value of its being 0."""

    value: float
    margin: float
    p_value: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ± {self.margin:.3f}"


class Bootstrap:
    """Resamples of a test set, the same for every system.

    Lines with one source get one translation and so are not independent: they are drawn together.
    """

    def __init__(self, sources: Sequence[str]) -> None:
        keys = [source.replace(" ", "") for source in sources]  # as the corpus is split
        numbers = {key: number for number, key in enumerate(sorted(set(keys)))}
        self._source_of_line = [numbers[key] for key in keys]
        self.source_count = len(numbers)

    def sums(self, statistics: NDArray[np.number]) -> NDArray[np.float64]:
        """(lines, columns) to (1 + RESAMPLES, columns). Row 0 sums the test set itself."""
        count = self.source_count
        by_source = np.zeros((count, statistics.shape[1]))
        np.add.at(by_source, self._source_of_line, statistics)
        chance = np.random.RandomState(SEED)  # NumPy keeps this generator's numbers for ever
        rows = [by_source.sum(axis=0)]
        for _ in range(RESAMPLES):  # one at a time, so that a large test set needs little memory
            rows.append(np.bincount(chance.randint(count, size=count), minlength=count) @ by_source)
        return np.array(rows)

    def estimate(
        self, figures: Figures, seed_variance: float = 0, seed_freedom: int = 1
    ) -> Estimate:
        """`figures` are one system's, or for a paired test one system's minus another's."""
        value, count = float(figures[0]), self.source_count
        if count < FEWEST_SOURCES:
            return Estimate(value, 1.0, 1.0)
        # A bootstrap understates the variance as dividing by n, not n - 1, does.
        source_variance = float(figures[1:].var(ddof=1)) * count / (count - 1)
        variance = source_variance + seed_variance
        if not variance:
            return Estimate(value, 0.0, float(value == 0))
        # Welch and Satterthwaite's degrees of freedom.
        freedom = variance**2 / (source_variance**2 / (count - 1) + seed_variance**2 / seed_freedom)
        freedom, error = min(freedom, _MOST_FREEDOM), variance**0.5
        return Estimate(value, _critical_t(freedom) * error, _both_tails(value / error, freedom))


def _both_tails(t: float, freedom: float) -> float:
    # Not SciPy: once that is installed, Chainer imports it at every start.
    return float(mpmath.betainc(freedom / 2, 0.5, 0, freedom / (freedom + t**2), regularized=True))


@cache
def _critical_t(freedom: float) -> float:
    def excess(t: float) -> float:
        return _both_tails(float(t), freedom) - SIGNIFICANCE

    return float(mpmath.findroot(excess, (1, 20), solver="ridder", tol=1e-12, verify=False))
