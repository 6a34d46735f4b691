"""A model whose probabilities stay right while its ROC curve moves."""

from typing import Any

import numpy as np
from scipy import stats

from cutwise._base import options
from cutwise._base.errors import InputError
from cutwise.theory._model import Model


class _Falling(stats.rv_continuous):  # type: ignore[misc]
    """A density on [0, 1] in proportion to 1 - m x."""

    def _pdf(self, x: Any, m: Any) -> Any:
        return (1 - m * x) / (1 - m / 2)

    def _cdf(self, x: Any, m: Any) -> Any:
        return x * (2 - m * x) / (2 - m)

    def _sf(self, x: Any, m: Any) -> Any:
        return (1 - x) * (2 - m - m * x) / (2 - m)

    def _ppf(self, q: Any, m: Any) -> Any:
        return q * (2 - m) / (1 + np.sqrt(1 - q * m * (2 - m)))


def uniform_scores(m: float) -> Model:
    """Scores uniform on [0, m], for m up to 1, with P(positive | s) = s.

    Its prevalence is m / 2, which its methods use unless given another.

    >>> round(uniform_scores(0.5).auc(), 6)
    0.722222
    """
    if not 0 < options.real(m, "m") <= 1:
        raise InputError(
            f"m must be above 0 and at most 1, since scores are probabilities, not {m}."
        )
    falling = _Falling(a=0, b=1, name="falling")
    model = Model(negative=falling(m, scale=m), positive=stats.powerlaw(2, scale=m))
    model._prevalence = m / 2
    return model
