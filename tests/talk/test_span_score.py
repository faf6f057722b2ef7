import json

from rejoinder.experiments.text.understanding import span_f1
from rejoinder.talk.understanding.reader import weights_in


def test_spans_are_scored_on_every_tenth_message(tmp_path):
    def item(text, start, end):
        label = {"slot": "time", "valueSpan": {"startIndex": start, "endIndex": end}}
        return {"userInput": {"text": text}, "context": {"requestedSlots": ["time"]}, "labels": [label]}

    right, wrong = item("what is the latest time? 7pm", 25, 28), item("at 7pm", 0, 2)
    path = tmp_path / "train.json"
    path.write_text(json.dumps([*[wrong] * 9, right]))
    assert span_f1(path, weights_in()) == 1
    path.write_text(json.dumps([*[right] * 9, wrong]))
    assert span_f1(path, weights_in()) == 0
