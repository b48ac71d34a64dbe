"""Chooses the variables that a genome weighs."""

from typing import Any, Final

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from earful.arrays import Floats, Ints
from earful.models.common_words import VERY_COMMON
from earful.models.facts import Facts
from earful.models.features import distinct_words
from earful.models.genome import Variables
from earful.models.outputs import COMPLAINT
from earful.signatures.batch import NUMBER, Signatures
from earful.signatures.hashing import word_hashes
from earful.training.design import frequencies, incidence, with_facts
from earful.training.examples import Examples

MIN_COMMENTS_A_WORD = 3
MAX_WORDS: Final = 5_000
# Interactions are sought among this many of the commonest words.
INTERACTING_WORDS = 600
MIN_COMMENTS_AN_INTERACTION = 8
MIN_STANDARD_ERRORS = 2.5
MAX_INTERACTIONS = 100


def chosen_variables(examples: Examples) -> Variables:
    """The examples must all have a complaint label."""
    signatures, words = examples.signatures, examples.signatures.words
    used, places = distinct_words(signatures.corrected, signatures.offsets, len(words))
    with_word = incidence(places, signatures.offsets, len(used) + 1)[:, 1:]
    counts = frequencies(with_word) * ~np.isin(words.hashes[used], word_hashes(VERY_COMMON))
    kept = np.argsort(-counts, kind="stable")[: min((counts >= MIN_COMMENTS_A_WORD).sum(), MAX_WORDS)]
    candidates = np.flatnonzero(words.kinds[used[kept]] <= NUMBER)[:INTERACTING_WORDS]
    interactions = candidates[_surprising_pairs(with_word[:, kept[candidates]], examples.targets[:, COMPLAINT])]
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


def _surprising_pairs(with_word: Any, complaints: Floats) -> Ints:
    """(pairs, 2): words that are in complaints together more or less often than each alone would suggest."""
    together = (with_word.T @ with_word).toarray()
    in_complaints = (with_word.T @ (with_word * complaints[:, None])).toarray()
    share = (complaints.sum() + 1) / (len(complaints) + 2)
    alone = logit((in_complaints.diagonal() + 2 * share) / (together.diagonal() + 2))
    # Words that go together may say the same thing twice, so anything from either alone to their sum is no surprise.
    accounts = expit(np.stack(np.broadcast_arrays(alone[:, None], alone, alone[:, None] + alone - logit(share))))
    expected = np.clip(in_complaints / np.maximum(together, 1), accounts.min(axis=0), accounts.max(axis=0))
    surprise = np.abs(in_complaints - together * expected) / np.sqrt(together * expected * (1 - expected) + 0.5)
    pairs = np.argwhere(np.triu((surprise >= MIN_STANDARD_ERRORS) & (together >= MIN_COMMENTS_AN_INTERACTION), 1))
    return np.asarray(pairs[np.argsort(-surprise[*pairs.T], kind="stable")[:MAX_INTERACTIONS]], np.int32)
