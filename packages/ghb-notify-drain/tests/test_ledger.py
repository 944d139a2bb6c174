import pytest
from ghb_core.base import files
from ghb_notify_drain.inbox import Notification
from ghb_notify_drain.ledger import Ledger

NOTIFICATION = Notification("1", "ann/app", "Issue", 7, "2026-03-01T12:00:00Z", None)


@pytest.mark.parametrize("damage", [{"at": "now"}, {"done": 5}, {"failures": {"key": "2"}}, {"watched": ["1"]}])
def test_an_entry_with_a_wrong_type_counts_as_missing(tmp_path, monkeypatch, damage):
    monkeypatch.setattr("os.environ", {"HOME": str(tmp_path)})
    other = NOTIFICATION._replace(id="2")
    ledger = Ledger("bot")
    ledger.watch([NOTIFICATION, other])
    with files.editing(ledger.path) as stored:
        stored["1"] |= damage
    ledger.reload()
    assert ledger.watched() == [other]
    ledger.count_failure(NOTIFICATION, "key")
    assert Ledger("bot").failures(NOTIFICATION, "key") == 1
