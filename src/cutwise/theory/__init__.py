"""The best possible rules, when both classes' distributions are known.

>>> from scipy import stats
>>> import cutwise as cw
>>> model = Model(negative=stats.norm(-1, 1), positive=stats.norm(1, 1))
>>> round(model.decide(cw.MaxFNR(0.05)).fpr, 6)
0.36124
"""

from cutwise.theory._decision import Decision
from cutwise.theory._model import Model
from cutwise.theory._uniform import uniform_scores

__all__ = ["Decision", "Model", "uniform_scores"]
