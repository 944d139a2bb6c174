"""Steps for the mock model, and what it was told."""

import json

DONE = {"text": "Done.\n\nghb-outcome: complete"}


def commit(name):
    return {"shell": f"echo done > {name} && git add {name} && git commit -m 'Add {name}'"}


def sent(model, *, last=False):
    if last:
        return json.dumps([each["body"] for each in model.requests if "model" in each["body"]][-1])
    return json.dumps([request["body"] for request in model.requests])
