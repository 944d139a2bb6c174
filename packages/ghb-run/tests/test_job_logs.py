import pytest
from ghb_run.job_logs import EXCERPT_CHARACTERS, excerpt

NOISE = "2026-01-01T00:00:00.0000000Z noise\n" * 9000
ERROR = "BOOM\n##[error]Process completed with exit code 1.\n"


@pytest.mark.parametrize(
    "log",
    [
        ERROR,
        NOISE + ERROR + NOISE,
        NOISE + ERROR + NOISE + "##[error]The clean-up failed too\n" + NOISE,
        "##[error]A step that may fail\n" + NOISE + ERROR + NOISE,
        NOISE + "BOOM\nPost job cleanup.\n" + NOISE,
        NOISE + "BOOM",
    ],
    ids=range(6),
)
def test_the_excerpt_shows_the_failure(log):
    assert "BOOM" in excerpt(log)
    assert "2026-" not in excerpt(log)
    assert len(excerpt(log)) < EXCERPT_CHARACTERS + 10
