"""The transformer peer: all-MiniLM-L6-v2 sentence embeddings, run by ONNX Runtime on one thread."""

from functools import cache

import numpy as np

MODEL = "Xenova/all-MiniLM-L6-v2"
TOKENIZER = "sentence-transformers/all-MiniLM-L6-v2"
MAX_TOKENS = 256
BATCH = 16


@cache
def _loaded():
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)
    return Tokenizer.from_file(hf_hub_download(TOKENIZER, "tokenizer.json")).compile(), session


def pieces_of(text):
    """The encoder's numbers for a text, between its two markers."""
    numbers = list(_loaded()[0].encode(text, padding=None, truncation=None).ids)
    return numbers[:-1][: MAX_TOKENS - 1] + numbers[-1:]


def embed(texts):
    """float32 (texts, 384), each of length 1."""
    session, encoded = _loaded()[1], [pieces_of(text) for text in texts]
    shortest_first = np.argsort([len(numbers) for numbers in encoded])
    vectors = np.empty((len(texts), 384), np.float32)
    for start in range(0, len(texts), BATCH):
        rows = shortest_first[start : start + BATCH]
        ids = np.zeros((len(rows), len(encoded[rows[-1]])), np.int64)
        for padded, row in zip(ids, rows, strict=True):
            padded[: len(encoded[row])] = encoded[row]
        mask = (ids != 0).astype(np.int64)
        states = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        vectors[rows] = (states * mask[:, :, None].astype(np.float32)).sum(axis=1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
