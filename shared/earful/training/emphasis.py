"""How much the penalty spares each feature: more, the more unevenly it occurs among the classes.

This is counting, as in naive Bayes, and says nothing of a weight's sign or size.
"""

from typing import Any, Final

import numpy as np
from scipy import sparse
from scipy.special import logit

from earful.arrays import Bools, Floats

# The share of a feature's emphasis that depends on the labels. At 0 all features are penalised alike.
EMPHASIS: Final = 0.55
# Each feature is taken to have been seen this many more times, evenly.
_PRIOR_COMMENTS: Final = 4
_TINY: Final = 1e-6


def emphases(matrix: Any, targets: Floats, counted: Bools, competing: bool) -> Floats:
    """(features, outputs), or (features, 1) if the outputs compete, from the `counted` comments. About 1 on average.

    The last feature is the constant, and has 1.
    """
    has = sparse.csr_array((np.ones_like(matrix.data), matrix.indices, matrix.indptr), shape=matrix.shape)
    counts = has.T @ (np.pad(targets, ((0, 0), (1, 0)), constant_values=1) * counted[:, None])
    comments, by_class = counts[:, :1], counts[:, 1:]
    usual = (by_class.sum(axis=0) + 1) / (comments.sum() + 2)
    shares = (by_class + _PRIOR_COMMENTS * usual) / (comments + _PRIOR_COMMENTS)
    if competing:
        unevenness = np.sqrt((shares * np.log(shares / usual)).sum(axis=1, keepdims=True).clip(0))
    else:
        unevenness = np.abs(logit(shares.clip(_TINY, 1 - _TINY)) - logit(usual.clip(_TINY, 1 - _TINY)))
    typical = np.sqrt((unevenness**2 * comments).sum(axis=0) / max(comments.sum(), 1))
    found = 1 - EMPHASIS + EMPHASIS * unevenness / (typical + _TINY)
    found[-1] = 1
    return np.asarray(found, np.float32)
