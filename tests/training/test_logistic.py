import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from earful.training.logistic import solve


@pytest.mark.parametrize("l1_ratio", [0, 0.2, 0.6])
@pytest.mark.parametrize("classes", [2, 4])
def test_each_fit_finds_scikit_learns_elastic_net_solution(classes, l1_ratio):
    random = np.random.default_rng(0)
    features = (random.normal(size=(200, 12)) * (random.random((200, 12)) < 0.4)).astype(np.float32)
    labels = (features @ random.normal(size=(12, classes)) + random.gumbel(size=(200, classes))).argmax(axis=1)
    targets = np.eye(classes, dtype=np.float32)[labels][:, classes == 2 :]
    costs = np.column_stack([np.full(200, 2.0), random.random(200) * (np.arange(200) % 5 > 0)])
    emphasis = random.uniform(0.5, 2, 12).astype(np.float32)
    l1_ratios = np.full(2, l1_ratio, np.float32)
    ours = solve(sparse.csr_array(features), targets, costs, l1_ratios, classes > 2, 200, emphasis[:, None, None])
    for fit in range(2):
        theirs = LogisticRegression(l1_ratio=l1_ratio, solver="saga", fit_intercept=False, tol=1e-7, max_iter=20_000)
        theirs.fit(features.astype(float) * emphasis, labels, sample_weight=costs[:, fit])
        expected = (theirs.coef_ * emphasis).T
        # With an even number of classes, the L1 penalty leaves a shift of all their weights nearly free.
        shift = (ours[:, fit] - expected).mean(axis=1, keepdims=True) * (classes > 2)
        np.testing.assert_allclose(ours[:, fit] - shift, expected, atol=0.01)
