"""Word vectors for training: made once from a pretrained encoder, or else from the spelling of the words at hand."""

import fcntl
import hashlib
import logging
import time
import unicodedata
from collections import Counter
from functools import lru_cache, partial
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Final

import numpy as np
from msgspec import Struct

from earful.arrays import Floats, Ints
from earful.errors import Unusable
from earful.events import Comment
from earful.files import write_whole
from earful.models.parts import Part
from earful.models.vectors import CONTINUATION, DIMENSIONS, vectors_of, vectors_part
from earful.settings import cache_folder, load
from earful.signatures.batch import HANDLE, Signatures
from earful.signatures.featurizer import featurize
from earful.signatures.lexicon import lexicon
from earful.training.examples import Progress, silent

if TYPE_CHECKING:
    from earful.training.encoder import Encoder

log = logging.getLogger(__name__)

ADDED_WORDS: Final = 4_000
MAX_OWN_WORDS: Final = 20_000
LOST: Final = (
    "trained without pretrained vectors, so a word counts only if it is spelled like one in the labelled comments; "
    "expect lower accuracy, most of all with few labels"
)
RETRY_SECONDS: Final = 600

_RECIPE: Final = 4
_STAND_INS: Final = {"<url>": "link", "<email>": "email", "<number>": "number", "\n": "."}
_EMOJI: Final = (*range(0x2600, 0x27C0), *range(0x1F300, 0x1F650), *range(0x1F680, 0x1F6C6), *range(0x1F910, 0x1F980))

_failed_at: dict[str, float] = {}


class VectorSettings(Struct, frozen=True):
    """`vectors` is a BERT model's name on the Hugging Face hub, a folder that holds one, or "none"."""

    vectors: str = "sentence-transformers/all-MiniLM-L6-v2"


def pretrained_vectors(progress: Progress = silent) -> Part | None:
    """None, with a warning, if they cannot be had. A hub that is out of reach is slow to say so: it is asked seldom."""
    source = load(VectorSettings).vectors
    if source == "none" or time.monotonic() < _failed_at.get(source, -RETRY_SECONDS) + RETRY_SECONDS:
        return None
    try:
        path = _cache_path(source)
        with path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.exists():
                write_whole(path, _prepare(read_encoder(source), Path(source).name, progress).to_bytes())
        return _read(path)
    except Exception as error:  # A model of the wrong shape can fail anywhere in the encoder.
        log.warning("the word vectors cannot be loaded: %s", error)
        _failed_at[source] = time.monotonic()
        return None


def read_encoder(source: str) -> "Encoder":
    from huggingface_hub import hf_hub_download

    from earful.training.encoder import FILES, Encoder

    try:
        paths = [Path(source, name) if Path(source).is_dir() else hf_hub_download(source, name) for name in FILES]
        return Encoder.read(Path(paths[0]).parent)
    except Exception as error:  # The hub's client, its HTTP library and safetensors share no class of error.
        raise Unusable(f"the encoder {source} cannot be loaded ({type(error).__name__}: {error})") from error


def spelled_vectors(*batches: Signatures) -> Part:
    """Vectors in which words that share runs of letters lie close. An unseen word is cut into a stem and endings."""
    from sklearn.feature_extraction.text import HashingVectorizer

    counts: Counter[str] = Counter(["@"])
    for batch in batches:
        uses = np.bincount(batch.corrected, minlength=len(batch.words)) * (batch.words.kinds != HANDLE)
        counts.update({word: used for word, used in zip(batch.words.strings(), uses.tolist(), strict=True) if used})
    words = sorted(counts, key=lambda word: (-counts[word], word))[:MAX_OWN_WORDS]
    endings = Counter(word[-size:] for word in words for size in (1, 2, 3, 4) if len(word) > size + 2)
    pieces = words + [CONTINUATION + ending for ending, used in sorted(endings.items()) if used > 2]
    runs = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 5), n_features=1 << 14, dtype=np.float32)
    directions = np.random.default_rng(0).standard_normal((runs.n_features, DIMENSIONS), np.float32)
    return vectors_part(pieces, runs.transform(pieces) @ directions, None)


def _cache_path(source: str) -> Path:
    weights = Path(source) / "model.safetensors"
    identity = (weights.resolve(), weights.stat().st_mtime_ns) if weights.exists() else source
    return cache_folder("vectors") / f"{hashlib.sha256(repr((identity, _RECIPE)).encode()).hexdigest()[:16]}.part"


@lru_cache(maxsize=1)
def _read(path: Path) -> Part:
    return Part.from_bytes(path.read_bytes(), dict[str, Part]().__getitem__)


def _prepare(encoder: "Encoder", name: str, progress: Progress) -> Part:
    """Each piece as the encoder takes it in, beside what the encoder makes of it alone: each knows other things."""
    meanings, embeddings = _meanings(encoder.vocabulary), encoder.embeddings()
    pieces, texts = list(meanings), list(meanings.values())
    inputs = _centred(np.stack([embeddings[text].mean(axis=0) for text in texts]))
    english = _english_words()
    # "refund" means more than "ref" and "##und" do, so common words that the encoder cuts up get rows of their own.
    words = [word for word in english if word not in meanings and word.isalpha()][:ADDED_WORDS]
    # Encoding is the slow step, and names and the ends of words gain little from it.
    whole = [row for row, piece in enumerate(pieces) if piece in english or not piece.isascii() or len(piece) < 3]
    to_encode = [texts[row] for row in whole] + _cut_up(words, meanings)
    encoded = _centred(encoder.sentence_vectors(to_encode, partial(progress, "Preparing word vectors")))
    of_pieces, of_words, outputs = encoded[: len(whole)], encoded[len(whole) :], np.zeros_like(inputs)
    outputs[whole] = of_pieces
    ridge = of_pieces.T @ of_pieces + np.eye(inputs.shape[1], dtype=np.float32)
    guessed_inputs = of_words @ np.linalg.solve(ridge, of_pieces.T @ inputs[whole])
    both = np.block([[inputs, outputs], [guessed_inputs, of_words]])
    principal = _widened(both @ np.linalg.eigh(both.T @ both).eigenvectors[:, ::-1])
    # Adam steps as far along every axis. On the principal ones, it would make too much of the faintest.
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((DIMENSIONS, DIMENSIONS), np.float32)).Q
    return vectors_part(pieces + words, principal @ turn, name)


def in_encoders_numbers(encoder: "Encoder", vocabulary: list[str]) -> list[Ints]:
    """What each piece of the vectors that were made from this encoder is to the encoder."""
    meanings = _meanings(encoder.vocabulary)
    words = [piece for piece in vocabulary if piece not in meanings]
    meanings |= zip(words, _cut_up(words, meanings), strict=True)
    return [meanings[piece] for piece in vocabulary]


def _cut_up(words: list[str], meanings: dict[str, Ints]) -> list[Ints]:
    pieces = vectors_of(vectors_part(list(meanings), np.eye(len(meanings), DIMENSIONS, dtype=np.float32), None))
    first_numbers = np.array([meaning[0] for meaning in meanings.values()], np.int32)
    return [first_numbers[numbers] for numbers in pieces.cut(featurize(list(map(Comment, words)))).by_comment()]


def _meanings(vocabulary: list[str]) -> dict[str, Ints]:
    """Each piece, emoji and placeholder, in the encoder's numbers. Its markers, such as "[CLS]", are left out."""
    numbers = {piece: number for number, piece in enumerate(vocabulary)}
    meanings = {piece: [number] for piece, number in numbers.items() if piece == "[" or piece[:1] not in "["}
    for symbol, phrase in (_STAND_INS | {chr(point): unicodedata.name(chr(point), "") for point in _EMOJI}).items():
        if described := [numbers[word] for word in phrase.lower().replace("-", " ").split() if word in numbers]:
            meanings[symbol] = described
    return {piece: np.array(meaning, np.int32) for piece, meaning in meanings.items()}


def _english_words() -> dict[str, None]:
    """The spelling dictionary's words: those of customers' trades, then the rest from the commonest down."""
    dictionary = lexicon().dictionary
    letters = dictionary.letters.tobytes()
    trade_words = (files("earful") / "starter" / "words.txt").read_text(encoding="utf-8").splitlines()
    return dict.fromkeys(trade_words + [letters[a:b].decode() for a, b in pairwise(dictionary.offsets.tolist())])


def _widened(rows: Floats) -> Floats:
    """Cut or padded to DIMENSIONS."""
    return np.pad(rows[:, :DIMENSIONS], [(0, 0), (0, max(DIMENSIONS - rows.shape[1], 0))])


def _centred(rows: Floats) -> Floats:
    rows = rows - rows.mean(axis=0)
    return np.asarray(rows / rows.std())
