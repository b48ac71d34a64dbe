import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console
from sklearn import metrics as reference

from earful.models.outputs import Outputs
from earful.quality import metrics, plots, report
from earful.training.evaluation import evaluate
from tests.training.shop import fitted, row, shop, shop_bundle

OUTPUTS = Outputs(("a", "b", "c"), ("x", "y"))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(1, 4))
def test_the_metrics_are_scikit_learns_even_with_tied_scores(seed, digits):
    random = np.random.default_rng(seed)
    truth = random.random((90, len(OUTPUTS))) < 0.4
    truth[:, 2:5] = np.eye(3)[np.arange(90) % 3]
    chances = (0.3 * truth + 0.7 * random.random(truth.shape)).round(digits)
    said = metrics.decisions(OUTPUTS, chances, np.array([0.4, 0.6]))
    found = metrics.head_metrics(OUTPUTS, chances, said, truth, np.ones_like(truth))
    for head, columns, average in (
        ("complaint", 0, "binary"),
        ("department", [2, 3, 4], "macro"),
        ("topics", [5, 6], "micro"),
    ):
        true, its_said, scores = truth[:, columns], said[:, columns], chances[:, columns]
        of_scores = {"average": average.replace("binary", "macro")}
        expected = {
            "accuracy": reference.accuracy_score(true, its_said),
            "precision": reference.precision_score(true, its_said, average=average),
            "recall": reference.recall_score(true, its_said, average=average),
            "f1": reference.f1_score(true, its_said, average=average),
            "roc_auc": reference.roc_auc_score(true, scores, **of_scores),
            "pr_auc": reference.average_precision_score(true, scores, **of_scores),
        }
        assert {rate: found[head][rate] for rate in expected} == pytest.approx(expected, abs=2e-4)


def test_a_department_that_the_model_lacks_counts_against_it():
    found = evaluate(shop_bundle(), [row("the cake was awful", complaint=True, department="legal"), *shop(3, seed=1)])
    assert found["metrics"]["department"]["accuracy"] == 0.75
    assert found["metrics"]["department"]["classes"]["legal"]["recall"] == 0
    assert found["review"]["precision"] == 0.75


def test_a_record_is_printed_and_drawn_with_its_labels_as_mere_text():
    rows, label = shop(100), "[red]<script>\x1b[2J"
    for it in rows:
        it.feedback.department = it.feedback.department.replace("tills", label)
    record = fitted(rows, method="evolve").record
    console = Console(width=140, color_system=None)
    with console.capture() as captured:
        report.show(record, console)
    assert all(it in captured.get() for it in ("[red]<script>", "PR AUC", "generations", "without review"))
    assert "\x1b" not in captured.get()
    assert [axes.get_title() for axes in plots.figure(record).axes][::3] == ["ROC", "Evolution"]
    assert plots.svg(record).startswith("<svg") and "script" not in plots.svg(record)
