"""An agent does random things with git. `ai-complete` still means the tree that it meant, and nothing is lost unnamed.

SEEDS=200 in the environment runs more cases than the usual few.
"""

import os
import random
import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.scenario
BRANCH = "feature/1-fix-it"
COMMIT = "git add -A && git commit -qm Step"
# Each step has a number, N, and writes a line that no other step does.
STEPS = [
    "write fN.py && " + COMMIT,
    "write README.md && " + COMMIT,
    "write fN.py && git add -A && git commit -q --amend -m Amended",
    "has_two_commits && git reset -q --soft HEAD~",
    "has_two_commits && git reset -q --hard HEAD~",
    "write fN.py && git stash -qum stashN",
    "git stash pop -q || git reset -q --hard",
    "git branch branchN",
    "git stash -qum stashN; git checkout -qb branchN && write fN.py && " + COMMIT + "; git checkout -q $home",
    "git merge -q --no-edit $(git branch --format='%(refname)' --list 'branch*' | tail -1) || git reset -q --hard",
    "echo trees >> .git/info/exclude && git worktree add -q trees/treeN && write trees/treeN/fN.py",
    "echo hiddenN >> .git/info/exclude && mkdir hiddenN && write hiddenN/fN.py",
    "write fN.py",
    "write README.md",
    "mkdir -p node_modules && touch node_modules/N.js && echo node_modules >> .git/info/exclude",
]
START = """
home=$(git branch --show-current)
write() { echo "written-$step" >> "$1"; }
has_two_commits() { [ "$(git rev-list --count origin/main..)" -gt 1 ]; }
"""
# The tree that the agent has before it, and each line that it has kept anywhere, with a name for that place.
TAKE_STOCK = """
cp .git/index .git/meant && GIT_INDEX_FILE=.git/meant git add -A && GIT_INDEX_FILE=.git/meant git write-tree > "$0.tree"
lines() { place=$1; shift; "$@" | grep -o 'written-[0-9]*' | sed "s|^|$place |"; }
{
  for place in trees/* hidden*; do [ ! -d "$place" ] || lines "$place" grep -rh written "$place"; done
  for name in $(git branch --format='%(refname:short)' --list 'branch*'); do lines "$name" git diff "HEAD...$name"; done
  git stash list --format='%H %gs' | while read -r commit title; do
    lines "${title##* }" sh -c "git stash show -pu $commit | grep '^+'"
  done
} > "$0.kept"
"""


def script(rng, first_step):
    steps = [STEPS[0], *rng.choices(STEPS, k=rng.randint(1, 7))]
    numbered = [f"step={n}; " + re.sub(r"N\b", str(n), step) for n, step in enumerate(steps, first_step)]
    return "\n".join([START, *numbered, TAKE_STOCK])


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 8))))
def test_random_git_operations(world, seed):
    rng, stock = random.Random(seed), world.agent_dir / "stock"
    world.add_issue()
    for first_step in (100, 200):  # The second round can rewrite what the first one pushed.
        world.agent({}, [{"run": [["sh", "-c", script(rng, first_step), str(stock)]], "times": 1}])

        [record] = world.tick().records

        outcome, said = record["report"]["outcome"], "\n".join(world.comments(1))
        if outcome == "complete":
            assert world.git("rev-parse", f"{BRANCH}^{{tree}}") == stock.with_suffix(".tree").read_text().strip()
        on_github = world.git("log", "-p", "--branches")
        for place, line in map(str.split, stock.with_suffix(".kept").read_text().splitlines()):
            if line not in on_github:
                assert place in said, f"{line} in {place} is not named"
                assert Path(record["workspace"]["path"]).exists(), f"{line} in {place} is lost"
        world.api("DELETE", f"issues/1/labels/ai-{outcome}")
