"""Find what an agent began in git and did not finish. Committing it as it stands would be a guess at what was meant."""

from ghb_core.host.workspace import Workspace
from ghb_core.model.findings import Finding, Flaw
from ghb_core.model.inspection import MAX_OF_A_KIND

# Prints HEAD's commit, the operation that has steps left, and the entries with a conflict. A NUL ends each.
_LOOK = """
head=$(git rev-parse HEAD) operation=''
[ ! -d .git/sequencer ] || operation='a cherry-pick or a revert has stopped'
if [ -d .git/rebase-merge ] || [ -d .git/rebase-apply ]; then operation='a rebase has stopped'; fi
printf '%s\\0' "$head" "$operation"
git ls-files -z --unmerged
"""


def look(workspace: Workspace) -> tuple[str, list[Finding]]:
    """HEAD's commit, and the findings. Not every conflict has markers: one over a deleted or binary file has none."""
    head, operation, *unmerged = workspace.shell(_LOOK).checked("look for unfinished work").split("\0")
    paths = dict.fromkeys(entry.partition("\t")[2] for entry in unmerged if entry)
    found = [Finding(code=Flaw.UNFINISHED, detail=operation, version=head)] if operation else []
    for path in list(paths)[:MAX_OF_A_KIND]:
        detail = "has an unresolved conflict"
        found.append(Finding(code=Flaw.UNFINISHED, subject=path, detail=detail, version=f"{head} {path}"))
    return head, found
