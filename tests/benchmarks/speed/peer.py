"""What every fastText peer shares: one model for all heads, and the same events as Earful's.

One one-vs-all model is the fastest way found to get these heads from fastText: a model a head takes up to 1.6 times
as long. `str.replace` normalises three times as fast as a regular expression. The peers correct no spelling, mask
nothing, and give no reasons or topics.
"""

import time
from functools import lru_cache
from pathlib import Path

import fasttext

_MARKS = [(mark, f" {mark} ") for mark in ".!?,'/()\":;@#"] + [("\n", " ")]
_PREFIX = "__label__"
_COMPLAINT, _COMPLIMENT = f"{_PREFIX}_complaint", f"{_PREFIX}_compliment"
_REPLIES = {"acknowledge": "We are sorry, and have passed your message on.", "thank_you": "Thank you."}


def normalised(text):
    text = text.lower()
    for mark, spaced in _MARKS:
        text = text.replace(mark, spaced)
    return text


def train(rows, path):
    lines = Path(path).with_suffix(".txt")
    with lines.open("w", encoding="utf-8") as file:
        for row in rows:
            kind = _COMPLAINT if row["complaint"] else _COMPLIMENT if row.get("compliment") else f"{_PREFIX}_neither"
            department = [_PREFIX + row["department"]] if row.get("department") else []
            print(kind, *department, normalised(row["text"]), file=file)
    settings = {"loss": "ova", "wordNgrams": 2, "bucket": 200_000, "dim": 32, "epoch": 15, "lr": 0.3}
    fasttext.train_supervised(str(lines), thread=1, verbose=0, **settings).save_model(str(path))


class Peer:
    def __init__(self, path):
        self._model = fasttext.load_model(str(path))
        self._departments = {name: name[len(_PREFIX) :] for name in self._model.labels if name[len(_PREFIX)] != "_"}

    def scores(self, texts):
        """Of normalised texts: every label, best first, and its probability."""
        return self._model.predict(texts, k=-1)

    def routed(self, comments, texts):
        now, departments = int(time.time()), self._departments
        received, due = _stamp(now), _stamp(now + 86400)
        events = []
        for comment, labels, scores in zip(comments, *self.scores(texts), strict=True):
            scores = scores.tolist()
            complaint_score, compliment = scores[labels.index(_COMPLAINT)], scores[labels.index(_COMPLIMENT)] >= 0.5
            ranked = [label for label in labels if label in departments][:3]
            complaint, department = complaint_score >= 0.5, departments[ranked[0]]
            route = department if complaint else "compliments" if compliment else "general"
            comment["received_at"] = received
            event = {
                "id": comment["id"],
                "org": comment["org"],
                "comment": comment,
                "complaint": complaint,
                "complaint_score": complaint_score,
                "compliment": compliment,
                "department": department,
                "department_score": scores[labels.index(ranked[0])],
                "suggestions": [departments[label] for label in ranked],
                "topics": (),
                "route": "review" if 0.35 < complaint_score < 0.65 else route,
                "priority": "normal" if complaint else "low",
                "due": due,
                "response": "acknowledge" if complaint else "thank_you" if compliment else "none",
                "reasons": (),
                "model": "fasttext@1",
                "revision": 0,
            }
            events.append(event)
        return events


def reply(event):
    comment, kind = event["comment"], event["response"]
    return {
        "id": event["id"],
        "org": event["org"],
        "kind": kind,
        "source": comment.get("source"),
        "to": comment.get("sender"),
        "subject": "Your message to us",
        "text": _REPLIES[kind],
    }


@lru_cache(maxsize=8)
def _stamp(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
