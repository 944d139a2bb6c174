"""Whether the branch's head is verified: the fact, its words, and its form in a hidden line."""

from ghb_core.host.secrets import Secrets
from ghb_core.host.store import Store
from ghb_core.model import proof as proofs
from ghb_core.model.item import Item
from ghb_core.model.proof import MAX_COMMAND, Proof, Unchecked
from ghb_core.model.record import Record, Stage

from .safe_text import log_tail, publishable


def at_head(record: Record, given: Item) -> Proof | None:
    """None if there is no branch, or if it holds only a person's work."""
    salvage, made, earlier = record.salvage, record.run.verify if record.run else None, given.last_proof()
    if record.error and record.error.stage == Stage.SALVAGE:
        return Proof(passed=False, unchecked=Unchecked.NOT_PUSHED)
    if not salvage or not salvage.commits or not salvage.commit:
        return None
    is_a_persons = given.pull is not None and not given.pull.by_ghb
    if is_a_persons and not (salvage.changed or made or earlier):
        return None
    return proofs.at_head(made, earlier, salvage.commit, Store(record.repo).tree_of(salvage.commit))


def sentence(proof: Proof | None, secrets: Secrets) -> str:
    return publishable(proofs.describe(_redacted(proof, secrets)), secrets, 5000) if proof else ""


def output(proof: Proof | None, secrets: Secrets) -> str:
    """The end of the log, unless the check passed."""
    return log_tail(proof.log, secrets) if proof and not proof.passed else ""


def for_hidden_line(proof: Proof | None, secrets: Secrets) -> Proof | None:
    if not proof or proof.unchecked == Unchecked.NOT_PUSHED:
        return None
    public = _redacted(proof, secrets)
    public.drop("log", "runs")
    return public


def _redacted(proof: Proof, secrets: Secrets) -> Proof:
    result = proof.copy()
    if proof.command:
        result.command = secrets.redact(proof.command)[:MAX_COMMAND]
    if proof.replaced:
        result.replaced = secrets.redact(proof.replaced)[:MAX_COMMAND]
    return result
