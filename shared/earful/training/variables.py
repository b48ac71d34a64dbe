"""Chooses the variables that a genome weighs."""

from typing import Any, Final

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from earful.arrays import Floats, Ints
from earful.models.common_words import COMMONEST
from earful.models.facts import Facts
from earful.models.features import distinct_words
from earful.models.genome import Variables
from earful.models.outputs import COMPLAINT
from earful.signatures.batch import NUMBER, Signatures
from earful.signatures.hashing import word_hashes
from earful.training.design import frequencies, incidence, with_facts
from earful.training.examples import Examples

MIN_COMMENTS_A_WORD: Final = 2
MAX_WORDS: Final = 6_000
# Interactions are sought among this many of the commonest words.
INTERACTING_WORDS: Final = 700
MAX_INTERACTIONS: Final = 2_000
# Two words interact if their being together is a surprise of this many standard errors, or they are often neighbours.
MIN_STANDARD_ERRORS: Final = 2.0
MIN_COMMENTS_A_SURPRISE: Final = 5
MIN_TIMES_NEIGHBOURS: Final = 3


def chosen_variables(examples: Examples) -> Variables:
    """The examples must all have a complaint label."""
    signatures, words = examples.signatures, examples.signatures.words
    used, places = distinct_words(signatures.corrected, signatures.offsets, len(words))
    with_word = incidence(places, signatures.offsets, len(used) + 1)[:, 1:]
    counts = frequencies(with_word) * ~np.isin(words.hashes[used], word_hashes(COMMONEST))
    kept = np.argsort(-counts, kind="stable")[: min((counts >= MIN_COMMENTS_A_WORD).sum(), MAX_WORDS)]
    candidates = np.flatnonzero(words.kinds[used[kept]] <= NUMBER)[:INTERACTING_WORDS]
    surprise = _surprise(with_word[:, kept[candidates]], examples.targets[:, COMPLAINT])
    neighbours = _times_neighbours(signatures, used[kept[candidates]])
    surprising = surprise >= MIN_STANDARD_ERRORS
    pairs = np.argwhere(np.triu(surprising | (neighbours >= MIN_TIMES_NEIGHBOURS), 1))
    order = np.lexsort((-neighbours[*pairs.T], -(surprise * surprising)[*pairs.T]))
    interactions = candidates[pairs[order[:MAX_INTERACTIONS]]]
    names = [" & ".join(sorted(words[word] for word in used[kept[pair]])) for pair in interactions]
    facts = Facts.met_in(signatures.comments, examples.organisation.learn_fields)
    return Variables(words.hashes[used[kept]], interactions.astype(np.int32), names, facts)


def indicators(variables: Variables, signatures: Signatures) -> Any:
    """(comments, variables + 1), sparse: which variables each comment has, and last a 1 for the bias."""
    present = variables.present(signatures)
    blocks = [
        incidence(present.words, signatures.offsets, len(variables.word_keys) + 1)[:, 1:],
        incidence(present.interactions, present.offsets, len(variables.interactions)),
        with_facts(variables.facts, signatures),
        sparse.csr_array(np.ones((len(signatures), 1), np.float32)),
    ]
    return sparse.hstack(blocks, format="csr")


def _times_neighbours(signatures: Signatures, words: Ints) -> Ints:
    places = np.full(len(signatures.words), len(words))
    places[words] = np.arange(len(words))
    tokens, side = places[signatures.corrected], len(words) + 1
    times = np.bincount(tokens[:-1] * side + tokens[1:], minlength=side * side).reshape(side, side)[:-1, :-1]
    return np.asarray(times + times.T, np.int32)


def _surprise(with_word: Any, complaints: Floats) -> Floats:
    """For each two words, how far their share of complaints together is from what each alone would suggest."""
    together = (with_word.T @ with_word).toarray()
    in_complaints = (with_word.T @ (with_word * complaints[:, None])).toarray()
    share = (complaints.sum() + 1) / (len(complaints) + 2)
    alone = logit((in_complaints.diagonal() + 2 * share) / (together.diagonal() + 2))
    # Words that go together may say the same thing twice, so anything from either alone to their sum is no surprise.
    accounts = expit(np.stack(np.broadcast_arrays(alone[:, None], alone, alone[:, None] + alone - logit(share))))
    expected = np.clip(in_complaints / np.maximum(together, 1), accounts.min(axis=0), accounts.max(axis=0))
    surprise = np.abs(in_complaints - together * expected) / np.sqrt(together * expected * (1 - expected) + 0.5)
    return np.asarray(surprise * (together >= MIN_COMMENTS_A_SURPRISE))
