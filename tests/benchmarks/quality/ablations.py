"""The network alone on the topic corpora: beside other designs, and with each of its choices switched off."""

import time
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from msgspec.structs import replace as changed

from earful.models.outputs import probabilities
from earful.models.vectors import DIMENSIONS, vectors_of
from earful.models.windows import FILTERS
from earful.organisations import Organisation
from earful.signatures.featurizer import featurize
from earful.training.consensus import consensus, examples_of
from earful.training.convolution import Filters, Recipe, Trainer, normal
from earful.training.lessons import Lessons
from earful.training.network import MOST_FIT_PLACES
from earful.training.pretrained import pretrained_vectors, spelled_vectors
from earful.training.thresholds import topic_thresholds
from tests.benchmarks.quality.tasks import HEADS, Answer, Marked, figure, show
from tests.corpora import as_labelled

MISSPELT_SHARE = 0.2


class Recurrent(Filters):
    """A GRU in place of the filters, pooled in the same way."""

    @staticmethod
    def initial(random):
        inner = normal(random, FILTERS, 3 * FILTERS, 0.5)
        return {"outer": normal(random, DIMENSIONS, 3 * FILTERS, 0.5), "inner": inner, "offsets": np.zeros(FILTERS)}

    @staticmethod
    def activations(weights, vectors, batch):
        def step(state, piece):
            (reset, update, new), present = piece
            its_reset, its_update, its_new = (state @ weights["inner"]).reshape(3, FILTERS)
            fresh = jnp.tanh(new + jax.nn.sigmoid(reset + its_reset) * its_new + weights["offsets"])
            state = (state + jax.nn.sigmoid(update + its_update) * (fresh - state)) * present
            return state, state

        inputs = (vectors @ weights["outer"]).reshape(-1, 3, FILTERS)
        return jax.lax.scan(step, jnp.zeros(FILTERS), (inputs, batch.present))[1]


class SingleWords(Filters):
    @staticmethod
    def activations(weights, vectors, batch):
        return jax.nn.relu(vectors @ weights["filters"][:DIMENSIONS] + weights["offsets"])


class Study:
    """Networks learn from four folds of the training split, and their thresholds come from the fifth."""

    def __init__(self, split):
        self.split, self.examples = split, examples_of(consensus(as_labelled(split.train)), Organisation())
        random, comments = np.random.default_rng(0), [row.comment for row in as_labelled(split.test)]
        self.tests = [featurize(comments), featurize([changed(it, text=_misspelt(it.text, random)) for it in comments])]

    def chances(self, recipe=None, part=None, read=None, topic=None):
        """On the held-out fold, the test comments, and the test comments misspelt."""
        examples, vectors = self.examples, vectors_of(part or pretrained_vectors())
        span = examples.outputs.heads["topics"] if topic is None else [topic]
        batches = [(read or _as_pieces)(vectors, batch) for batch in (examples.signatures, *self.tests)]
        labels = examples.targets[:, span], examples.known[:, span].astype(np.float32)
        lessons = Lessons([text for batch in batches for text in batch], *labels, slice(0, 0), slice(None))
        trainer = Trainer(lessons, vectors.rows, recipe or Recipe())
        seen, bounds = np.flatnonzero(examples.folds != 0), np.cumsum([len(batch) for batch in batches])
        weights = trainer.fit(seen, trainer.steps(seen, MOST_FIT_PLACES), lambda: None)
        groups = np.flatnonzero(examples.folds == 0), np.arange(*bounds[:2]), np.arange(*bounds[1:])
        return [probabilities("topics", trainer.logits(weights, rows)) for rows in groups]

    def chances_apart(self):
        span = self.examples.outputs.heads["topics"]
        each = [self.chances(topic=column) for column in range(span.start, span.stop)]
        return [np.hstack(columns) for columns in zip(*each, strict=True)]

    def cells(self, chances, tuned=True):
        held_out, *tests = chances
        truth = self.examples.targets[self.examples.folds == 0, self.examples.outputs.heads["topics"]] > 0
        thresholds = topic_thresholds(held_out, truth) if tuned else 0.5
        answers = (Answer(list(self.examples.outputs.topics), its - thresholds) for its in tests)
        clean, misspelt = (Marked(self.split.test, "topics", answer) for answer in answers)
        return [clean.with_interval(), figure(clean.macro_f1()), figure(misspelt.score())]


def measure(splits, options):
    for study in (Study(split) for split in splits if "topics" in HEADS[split.corpus]):
        rows = []
        for name, run in _variants(study).items():
            start = time.process_time()
            chances = run()
            rows.append([name, *study.cells(chances), f"{time.process_time() - start:.0f} s"])
            if len(rows) == 1:
                rows.append(["thresholds all 0.5", *study.cells(chances, tuned=False), ""])
        show(f"{study.split.corpus} topics", ["", "micro F1", "macro F1", "micro F1, misspelt", "CPU"], rows)


def _variants(study):
    return {
        "the CNN as shipped": study.chances,
        "rare topics not balanced": lambda: study.chances(Recipe(balance=0)),
        "no hidden units": lambda: study.chances(Recipe(hidden_gain=0)),
        "no pretrained vectors": lambda: study.chances(part=spelled_vectors(study.examples.signatures)),
        "no spelling correction": lambda: study.chances(read=_as_written),
        "no correction and no word pieces": lambda: study.chances(read=_as_whole_words),
        "filters over single words": lambda: study.chances(Recipe(layers=SingleWords)),
        "a recurrent network (GRU)": lambda: study.chances(Recipe(layers=Recurrent)),
        "a network a topic": study.chances_apart,
    }


def _as_pieces(vectors, signatures):
    return vectors.cut(signatures).by_comment()


def _as_written(vectors, signatures):
    return _as_pieces(vectors, replace(signatures, corrected=signatures.written))


def _as_whole_words(vectors, signatures):
    numbers = {piece: number for number, piece in enumerate(vectors.vocabulary())}
    tokens = np.array([numbers.get(word, -1) for word in signatures.words.strings()], np.int32)[signatures.written]
    return [text[text >= 0] for text in np.split(tokens, signatures.offsets[1:-1])]


def _misspelt(text, random):
    """Some of the longer words lose a letter, double one, or swap two."""
    words = text.split()
    for place, word in enumerate(words):
        if len(word) > 4 and random.random() < MISSPELT_SHARE:
            at = random.integers(1, len(word) - 1)
            slips = word[at + 1], word[at] * 2 + word[at + 1], word[at + 1] + word[at]
            words[place] = word[:at] + slips[random.integers(3)] + word[at + 2 :]
    return " ".join(words)
