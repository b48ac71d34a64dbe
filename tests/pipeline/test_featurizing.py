import orjson

from earful.signatures.packing import unpack
from earful.streaming.records import Record
from earful.topics import Topics
from earful_services.featurizer import step


async def test_signatures_too_large_for_one_record_go_in_several_and_a_bad_record_is_refused_once(monkeypatch):
    monkeypatch.setattr(step, "MAX_RECORD_BYTES", 10_000)
    values = [orjson.dumps({"id": str(n), "text": "a.b," * 300}) for n in range(7)]
    values.insert(3, b"not JSON")
    outcome = await step.Featurizing(Topics("t"))([Record("t", 0, n, 0, None, it) for n, it in enumerate(values)])
    packs = outcome.outputs[0].values
    assert max(map(len, packs)) <= 10_000 < sum(map(len, packs))
    assert [comment.id for packed in packs for comment in unpack(packed).signatures.comments] == list("0123456")
    assert [refusal.value for refusal in outcome.refusals] == [b"not JSON"]
