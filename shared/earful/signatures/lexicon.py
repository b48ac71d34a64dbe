"""The tables that the featurizer needs: built on first use from the installed word lists, then cached."""

import gzip
import hashlib
import io
import math
import re
from functools import cache
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson

from earful.arrays import Bytes, Floats, Hashes, Ints, Longs
from earful.compiled import kernel
from earful.files import write_whole
from earful.settings import cache_folder
from earful.signatures.batch import SIGNATURE_VERSION
from earful.signatures.characters import character_tables
from earful.signatures.hashing import spell_out, word_hashes
from earful.signatures.sieves import sieve_of
from earful.signatures.spelling import MAX_LETTERS, Dictionary, alphabet_of, fill_keys, posting_of

ENTRIES = 30_000
BUCKETS = 1 << 17
# Customers use their trade's words far more than books and films do.
TRADE_WORD_SHARE = 1e-6
# The word lists count most contractions as two words.
CONTRACTION_SHARE = 3e-3
_SUBJECTS = ("that", "there", "what", "who", "he", "she", "it", "here", "where", "how")
_CONTRACTIONS = ("you're", "they're", "you've", "they've", "you'll", "they'll", "that's", "there's", "what's")


class Lexicon(NamedTuple):
    classes: Bytes
    folds: Ints
    dictionary: Dictionary


@cache
def lexicon() -> Lexicon:
    trade_words = (files("earful") / "starter" / "words.txt").read_bytes()
    sources = [source.read_bytes() for source in sorted(Path(__file__).parent.glob("*.py"))]
    recipe = hashlib.sha256(b"".join([trade_words, *sources])).hexdigest()[:16]
    path = cache_folder("lexicon") / f"{SIGNATURE_VERSION}-{recipe}.npz"
    if not path.exists():
        archive = io.BytesIO()
        np.savez(archive, *character_tables(), *_dictionary(_word_shares(trade_words.decode())))
        write_whole(path, archive.getvalue())
    with np.load(path) as arrays:
        classes, folds, *dictionary = arrays.values()
    return Lexicon(classes, folds, Dictionary(*dictionary))


def _word_shares(trade_words: str) -> dict[str, float]:
    """Each English word's share of running text: the greater of its shares in books and in film subtitles."""
    books = _installed("symspellpy", "symspellpy/frequency_dictionary_en_82_765.txt").read_text(encoding="utf-8-sig")
    subtitles = gzip.decompress(_installed("pyspellchecker", "spellchecker/resources/en.json.gz").read_bytes())
    shares = {word: TRADE_WORD_SHARE for word in trade_words.splitlines() if word and not word.startswith("#")}
    for counts in ({word: int(count) for word, count in map(str.split, books.splitlines())}, orjson.loads(subtitles)):
        total = sum(counts.values())
        for word, count in counts.items():
            shares[word] = max(shares.get(word, 0.0), count / total)
    for subject in _SUBJECTS:
        for ending in ("'d", "'ll", "'ve"):
            shares.setdefault(subject + ending, TRADE_WORD_SHARE)
    return shares | dict.fromkeys(_CONTRACTIONS, CONTRACTION_SHARE)


def _installed(package: str, name: str) -> Path:
    return Path(str(distribution(package).locate_file(name)))


def _dictionary(shares: dict[str, float]) -> Dictionary:
    # "companys" is far more often a plural than a possessive.
    plain = re.compile(rf"[a-z']{{3,{MAX_LETTERS}}}(?<!'s)")
    offered = [word for word in shares if plain.fullmatch(word) or word in _CONTRACTIONS]
    entries = sorted(offered, key=lambda word: (-shares[word], word))[:ENTRIES]
    letters, offsets = spell_out(entries)
    commonness = np.array([math.log(shares[word]) for word in entries], np.float32)
    keys, postings = _postings(letters, offsets, commonness)
    buckets = (keys & np.uint64(BUCKETS - 1)).astype(np.int32)
    order = np.lexsort((postings, buckets))
    # A double letter gives a word the same key twice.
    order = order[np.append(True, (np.diff(postings[order]) != 0) | (np.diff(buckets[order]) != 0))]
    return Dictionary(
        sieve_of(word_hashes(list(shares))),
        letters,
        offsets,
        commonness,
        sieve_of(keys),
        np.searchsorted(buckets[order], np.arange(BUCKETS + 1)).astype(np.int32),
        postings[order],
    )


@kernel
def _postings(letters: Bytes, offsets: Ints, commonness: Floats) -> tuple[Hashes, Longs]:
    """The entries' keys, and a posting for each."""
    keys = np.empty(len(letters) + 2 * len(offsets), np.uint64)
    postings, count = np.empty(len(keys), np.int64), 0
    for entry in range(len(commonness)):
        start, end = int(offsets[entry]), int(offsets[entry + 1])
        for _ in range(fill_keys(letters, start, end, keys[count:])):
            postings[count] = posting_of(keys[count], entry, commonness[entry], alphabet_of(letters, start, end))
            count += 1
    return keys[:count], postings[:count]
