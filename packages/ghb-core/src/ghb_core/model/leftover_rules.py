"""Which of the files that an agent left uncommitted ghb commits for it."""

from collections.abc import Sequence
from typing import NamedTuple

from ghb_core.model import file_kinds

A_FEW = 25  # Files. The changed ones and the new ones are counted apart.
LARGE_BYTES = 1_000_000
UNPUSHABLE_BYTES = 100 * 1024 * 1024


class Leftover(NamedTuple):
    path: str  # It ends with a slash if it is a nested repository.
    is_new: bool
    size: int = 0
    is_staged: bool = False
    is_all_staged: bool = False
    was_taken_out: bool = False  # Git had it when the run began, and the agent has made it untracked.


class Sorted(NamedTuple):
    to_commit: list[Leftover]
    for_agent: list[Leftover]  # Too much, too large or too doubtful for ghb to take on its own.
    never: list[str]  # Litter, by the top of its tree, and files that are named like credentials.
    nested: list[str]


def sort(leftovers: Sequence[Leftover], *, is_finished: bool, is_merging: bool = False) -> Sorted:
    """After a limit or a crash there is no agent to ask, so all real work is committed, however much it is."""
    # What a merge has staged comes from the other branch, and is not the agent's to be judged.
    merged = [each for each in leftovers if is_merging and each.is_staged]
    own = [each for each in leftovers if not (is_merging and each.is_staged)]
    new_paths = [each.path for each in own if each.is_new]
    never = file_kinds.litter_roots(new_paths)
    never |= {path: path for path in new_paths if path not in never and file_kinds.is_named_like_credentials(path)}
    nested = [path for path in new_paths if path.endswith("/") and path not in never]
    work = [each for each in own if each.path not in never and not each.path.endswith("/")]

    result = Sorted(merged, [], list(dict.fromkeys(never.values())), nested)
    for is_new in (False, True):
        group = [each for each in work if each.is_new == is_new]
        for each in group:
            is_much = len(group) > A_FEW or (is_new and each.size > LARGE_BYTES)
            is_left = (is_finished and (is_much or each.was_taken_out)) or each.size > UNPUSHABLE_BYTES
            (result.for_agent if is_left else result.to_commit).append(each)
    return result
