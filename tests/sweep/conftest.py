"""SWEEP_SAMPLE is how many cases to run, or `all`. SWEEP_SEED picks them."""

import json
import os
import random

from sweep.cases import Case, Request, all_cases


def pytest_configure():
    """Choose the cases once. The workers inherit them, since each one's own recording could differ by a request."""
    if "SWEEP_CASES" not in os.environ:
        cases, size = all_cases(), os.environ.get("SWEEP_SAMPLE", "12")
        if size != "all":
            cases = random.Random(os.environ.get("SWEEP_SEED", "1")).sample(cases, int(size))
        os.environ["SWEEP_CASES"] = json.dumps(cases)


def pytest_generate_tests(metafunc):
    cases = [Case(life, Request(*request), *rest) for life, request, *rest in json.loads(os.environ["SWEEP_CASES"])]
    metafunc.parametrize("case", cases, ids=str)
