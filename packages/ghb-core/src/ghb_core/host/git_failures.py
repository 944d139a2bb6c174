"""What git's words about a failed push or fetch mean: an outage, or something that trying again cannot mend."""

import re

from ghb_core.base.command import Done
from ghb_core.base.errors import GhbError, HostError, RepositoryError, UnavailableError, UsageError
from ghb_core.base.text import one_line

# GitHub words many outages as rejections, so only these refusals of a push are final.
_FINAL_REFUSALS = (
    # Rules and secrets. GitHub gives most of them a number, such as GH013.
    r"\bGH0\d\d: |push declined due to|protected branch hook declined",
    # Names that the repository cannot take.
    r"deny updating a hidden ref|funny refname|directory file conflict|exists; cannot create",
    # Sizes.
    r"exceeds maximum allowed size|exceeds GitHub's file size limit|(above|over) its size quota|(error:|HTTP) 413",
    # Permissions.
    r"refusing to allow an? |\(permission denied\)|(remote|error): permission denied|(error:|HTTP) 403",
)
_BUSY = r"(?i)rate limit|due to timeout|internal server error|fatal error in commit_refs"
_NETWORK = (
    r"unable to access|RPC failed|hung up|early EOF|unexpected disconnect|no answer in|remote error|protocol error"
    r"|expected (flush|'|response)|bad line length|error reading section|invalid server response|is this a git repo"
)
_DENIED = r"(error:|HTTP) 4(?!08|29)\d\d|[Rr]epository .*not found"
_DAMAGE = (
    r"corrupt|inflate|bad (tree )?object|broken ref|reference broken|is empty|packed-refs|packfile|index file"
    r"|non-monotonic|unable to (read|unpack|parse)|[Cc]ould not read [0-9a-f]|missing (blob|tree|commit)"
    r"|did not send all necessary objects|unresolved delta|commit-graph"
)


def is_final_refusal(push: Done) -> bool:
    said = push.out + push.err
    return not re.search(_BUSY, said) and any(re.search(refusal, said) for refusal in _FINAL_REFUSALS)


def is_stale(push: Done) -> bool:
    """Whether git itself held the push back, because a ref on GitHub is not where it was expected."""
    return "[rejected] (stale info)" in push.out


def suggests_damage(complaint: str) -> bool:
    return re.search(_DAMAGE, complaint) is not None


def rejects_token(complaint: str) -> bool:
    return re.search("could not read Username|Authentication failed", complaint) is not None


def read_error(doing: str, repo: str, complaint: str) -> GhbError:
    """The error for a fetch or listing that failed at every try. `doing` completes "could not ..."."""
    cause = f"could not {doing} {repo}: {one_line(complaint, 400)}"
    outage = UnavailableError(f"{cause}; the next tick tries again")
    if rejects_token(complaint):
        return UsageError(f"GitHub rejected the token for {repo}; it is wrong or has expired: renew it")
    if re.search(r"(?m)^(?!remote:).*(No space left on device|quota exceeded|Read-only file system)", complaint):
        return HostError(f"{cause}; make room on the disk that holds ghb's state directory, and let ghb write there")
    if re.search(_BUSY, complaint):
        return outage
    if re.search(_DENIED, complaint):
        return RepositoryError(f"{cause}; check the repository's name, and give the token read access to its contents")
    if "couldn't find remote ref" in complaint:
        return GhbError(f"{cause}; check that the pull request still exists")
    if re.search(_NETWORK, complaint) and not re.search("corruption on the remote side|fsck error", complaint):
        return outage
    return RepositoryError(f"{cause}; run `git clone --bare` on it as this user, and mend what git complains of")
