from tests.benchmarks import spelling
from tests.corpora import needs_shared


@needs_shared
def test_real_misspellings_are_mostly_put_right_and_right_spellings_left_alone():
    right, wrong, _, spoilt = spelling.shares(spelling.earful, spelling.misspellings(1))
    assert right > 0.6
    assert wrong < 0.07
    assert spoilt < 0.005
