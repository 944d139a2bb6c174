"""What bin/demo shows: the real pipeline, against the local GitHub and the scripted agent."""

import os
import shlex
import tempfile
import textwrap
from pathlib import Path

from harness import World

APP = 'def greet(name):\n    return "Helo, " + name\n'
TEST = 'from app import greet\n\nassert greet("Ann") == "Hello, Ann"\n'
AGENT = {
    "say": ["Reading app.py.", "ghb-stage: implement"],
    "write": {"app.py": APP.replace("Helo", "Hello")},
    "commit": "Fix the greeting",
    "sleep": 1,
    "message": "Corrected the spelling in `greet`.\n\nghb-verify: python3 test_app.py\nghb-outcome: complete",
}
ASKS = {"write": {}, "commit": None, "message": "1. Into which languages?\n\nghb-outcome: need-attention"}


def show(heading, text):
    print(f"\n{heading}\n{textwrap.indent(text.strip(), '    ')}", flush=True)


def command(world, *argv):
    print(f"\n$ {shlex.join(argv)}", flush=True)
    world.run(*argv, stdout=None, stderr=None, env={"TERM": os.environ.get("TERM")})


def demo(world):
    world.seed(files={"app.py": APP, "test_app.py": TEST})
    world.agent(AGENT, [{"match": "Translate", **ASKS}])
    number = world.add_issue(title="The greeting is misspelt", body="`greet` says Helo.")
    issue = world.issue(number)
    show(f"ann/app#{number}, labelled claude", f"{issue['title']}\n{issue['body']}")
    command(world, "handle-issues", "--jq", "[.number, .report.outcome, .workspace.branch]")

    events = [event for event in world.issue(number)["events"] if event["label"]]
    history = " ".join(("+" if event["event"] == "labeled" else "-") + event["label"] for event in events)
    show("Labels", f"{', '.join(sorted(world.labels(number)))}\n({history})")
    (pull,) = world.pulls()
    branch = pull["pull"]["head"].partition(":")[2]
    show(f"Branch {branch}", world.git("log", "--oneline", "--patch", f"main..{branch}"))
    show(f"Pull request #{pull['number']}: {pull['title']}", pull["body"])
    (comment,) = world.comments(number)
    show(f"Comment on #{number}", comment)

    world.add_issue(title="Translate the greeting")
    world.tick()
    world.add_issue(title="Greet with an emoji", author="eve")
    world.add_issue(title="Say goodbye too")
    print("\nThree more issues are filed, one of them by a stranger.")
    command(world, "ghb-status")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="ghb-demo-") as root, World(Path(root)) as running:
        demo(running)
