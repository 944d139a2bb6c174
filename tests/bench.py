"""Times whole processes against the local GitHub at 100 ms latency. Arguments pick rows by name.

A probe is a fresh Python process that imports requests and makes one GET to the same server. A row is a function
that sets a world up and returns `measure`'s figures. Caches are warm, and the sandbox is on where it can run.
"""

import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

from ghb_core.base import files
from harness import WORK, World
from host import WIDE, can_sandbox

LATENCY, AGENT_SECONDS = 0.1, 5
# A process inherits its parent's peak memory, so a small parent does the measuring.
METER = """
import json, os, sys, time
began = time.time()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
with open(sys.argv[1], "w") as out:
    json.dump(dict(began=began, wall=time.time() - began, cpu=usage.ru_utime + usage.ru_stime, memory=megabytes), out)
sys.exit(os.waitstatus_to_exitcode(status))
"""
SCALE = int(os.environ.get("SCALE", 1))  # Multiplies the inputs that the rows' titles count.
ROWS = []


def row(title, repeats=5, **targets):
    """`targets` are the most that figures may be. The run with the median number of probes is shown."""
    return lambda function: ROWS.append((function, title, targets, repeats)) or function


def measure(world, *argv, **options):
    """`timed` is the part of the wall time that counts against the target; a row may narrow it."""
    world.github.configure(latency=LATENCY)
    world.github.reset_log()
    path = world.root / "figures.json"
    result = world.run(sys.executable, "-IS", "-c", METER, path, *argv, timeout=600, **options)
    figures, log = json.loads(path.read_text()), world.github.log()
    return SimpleNamespace(
        **figures,
        result=result,
        timed=figures["wall"],
        requests=sum(not entry["git"] for entry in log),
        points=sum(entry["cost"] for entry in log),
        pushes=sum(entry["git"] and entry["write"] for entry in log),
    )


def work(world, count):
    """Measure a tick over `count` new issues, which must all get done."""
    numbers = [world.add_issue() for _ in range(count)]
    figures = measure(world, "handle-issues")
    assert all("ai-complete" in world.labels(number) for number in numbers)
    return figures


def warm(world):
    world.add_issue()
    world.tick()
    world.tick()


def probe(world):
    return measure(world, sys.executable, "-c", f"import requests; requests.get('{world.github.url}/users/ann')")


@row("Idle tick, 1 repository", probes=1.5, points=0)
def idle(world, repos=("ann/app",)):
    world.install("codex", "agent")
    for repo in repos:
        world.seed(repo, issues=[{"count": 20 * SCALE}, {"count": 20 * SCALE, "labels": ["claude", "ai-complete"]}])
    world.configure(repos=list(repos))
    warm(world)
    return measure(world, "handle-issues")


@row("Idle tick, 5 repositories", probes=2, points=0)
def idle_five(world):
    return idle(world, ["ann/app", *(f"ann/app-{n}" for n in range(4))])


@row("Tick start to agent start", probes=5)
def start(world):
    warm(world)
    return until_the_agent(world)


def until_the_agent(world):
    figures = work(world, 1)
    figures.timed = world.agent_runs()[-1]["time"] - figures.began
    return figures


@row("The same, with 5,000 files", repeats=3)
def start_large(world):
    world.push("main", {f"src/{n % 100}/file-{n}.py": f"value = {n}\n" * 200 for n in range(5000 * SCALE)})
    return start(world)


@row("Set-up of a second item, Express", share_of_npm_ci=0.2, repeats=1)
def setup(world):
    """What the kept copy adds before the agent starts, against `npm ci` with a warm cache. It needs npm's registry."""
    project = world.root / "package"
    fetch = "npm pack -s express@4.21.2; tar xf express-*.tgz; cd package; npm install -s --no-audit"
    subprocess.run(["sh", "-ec", fetch], cwd=world.root, check=True, capture_output=True)
    began = time.monotonic()
    subprocess.run(["npm", "ci", "-s", "--no-audit", "--prefer-offline"], cwd=project, check=True)
    npm_seconds = time.monotonic() - began

    world.push("main", {name: (project / name).read_text() for name in ("package.json", "package-lock.json")})
    for name in ("node", "npm"):
        (world.host.tools / name).symlink_to(shutil.which(name))
    world.host.env |= {name: os.environ[name] for name in ("NODE_EXTRA_CA_CERTS", "https_proxy") if name in os.environ}
    world.agent(WORK | {"run": [["cp", "node_modules/mocha/package.json", "mocha-{n}.json"]]})
    world.add_issue()
    world.tick(timeout=600)
    assert world.show("feature/1-fix-it", "mocha-1.json")
    world.agent()
    figures = until_the_agent(world)
    world.configure(setup=False)
    figures.timed -= until_the_agent(world).timed
    figures.share_of_npm_ci = figures.timed / npm_seconds
    print(f"npm ci took {npm_seconds:.2f} s, and the kept copy {figures.timed:.2f} s:")
    return figures


@row("One item", requests=16, pushes=3)
def one_item(world):
    warm(world)
    return work(world, 1)


@row("8 issues, jobs: 8, beyond the agent", probes=22, repeats=3)
def batch(world, jobs=8):
    warm(world)
    world.configure(jobs=jobs)
    world.agent(WORK | {"sleep": AGENT_SECONDS})
    figures = work(world, 8 * SCALE)
    figures.timed -= AGENT_SECONDS * 8 * SCALE / jobs
    return figures


@row("8 issues, jobs: 4, beyond the agent", probes=25, repeats=3)
def batch_of_four(world):
    return batch(world, jobs=4)


@row("Recommend, 200 issues", probes=5, requests=12)
def recommend(world):
    clear = {"body": "- [ ] A month's invoices download as CSV"}
    talk = clear | {"comments": [{"body": "Noted."}]}
    world.seed(issues=[{"labels": ["agent-queue:state"]}, {"state": "closed"}, {"pull": {}}])
    for epic in range(4, 4 + 200 * SCALE, 10):
        links = [clear | {"parent": epic, "count": 2}, talk | {"blocked_by": [epic + 1]}, {"body": "Blocked by #2"}]
        world.seed(issues=[talk | {"labels": ["epic"]}, *links, talk | {"count": 5}])
    world.run("ghb-recommend")
    world.add_issue(labels=[])  # A change, so that the measured run writes.
    figures = measure(world, "ghb-recommend")
    assert len(world.comments(1)) == 2
    return figures


@row("Drain, 100 threads that need nothing", probes=5, requests=15)
def drain(world):
    world.github.seed(users=[{"login": "bot", "token": "t-bot"}])
    world.host.env["GH_TOKEN"] = "t-bot"
    world.configure(trusted=["ann"], notifications={"bot": "bot"})
    world.run("handle-notifications")
    talk = [{"author": "bob", "body": "Which version?"}, {"author": "eve", "body": "The latest."}]
    kinds = [
        {"state": "closed", "comments": talk},
        {"comments": talk},
        {"comments": [{"author": "bot", "body": "A bug."}]},
        {"labels": ["claude"]},
        {"pull": {"head": "topic-{n}"}, "reviews": [{"author": "bot", "body": "Fine."}]},
    ]
    numbers = world.seed(issues=[{"count": 20 * SCALE, "author": "eve", **kind} for kind in kinds])
    threads = [{"user": "bot", "repo": "ann/app", "number": n, "updated_at": -200 - n} for n in numbers]
    world.github.seed(notifications=threads)
    figures = measure(world, "handle-notifications")
    assert not any(thread["unread"] for thread in world.github.state()["notifications"])
    return figures


@row("ghb-limit, 200 MB transcript", memory=60, repeats=1)
def limit(world):
    path = world.root / "transcript.jsonl"
    with path.open("w") as transcript:
        for size in ([600] * 20_000 + [50_000] * 200 + [3_900_000] * 3 + [15_000_000]) * 4 * SCALE:
            block = {"type": "tool_result", "tool_use_id": "1", "content": "usage limit — " * (size // 16)}
            print(json.dumps({"type": "user", "message": {"content": [block]}}, ensure_ascii=False), file=transcript)
        print(json.dumps({"type": "result", "is_error": True, "result": "You've hit your limit"}), file=transcript)
    assert path.stat().st_size > 200_000_000 * SCALE
    figures = measure(world, "sh", "-c", f"exec ghb-limit --explain --provider claude < {path}")
    assert figures.result.records[0]["kind"] == "limit"
    return figures


@row("ghb-status, 5 repositories, 1,000 runs", probes=3)
def status(world):
    repos = ["ann/app", *(f"ann/app-{n}" for n in range(4))]
    kinds = [["claude", "ai-complete"], ["claude", "ai-need-attention"], ["codex"]]
    for repo in repos:
        world.seed(repo, issues=[{"count": 10 * SCALE, "labels": labels} for labels in kinds])
    world.configure(repos=repos)
    warm(world)
    history = world.host.state / "history.jsonl"
    events = [json.loads(line) for line in history.read_text().splitlines()]
    past = [event | {"repo": repos[n % 5], "number": n // 5 + 1} for n in range(1000 * SCALE) for event in events]
    history.write_text("".join(json.dumps(event) + "\n" for event in past))
    left = list(world.host.state.glob("claims/*/ann/app/*"))
    for n, path in product(range(1000 * SCALE), left):
        files.write_text(path.parents[2] / repos[n % 5] / f"{n + 100}{''.join(path.suffixes)}", path.read_text())
    world.run("ghb-status")
    reader, screen = os.openpty()
    Thread(target=subprocess.run, args=[["cat"]], kwargs={"stdin": reader, "capture_output": True}).start()
    try:
        return measure(world, "ghb-status", stdout=screen, env=WIDE)
    finally:
        os.close(screen)


def median(function, repeats):
    """Probes are timed just before and after each run, since a machine's speed drifts."""
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory(prefix="ghb-bench-") as root, World(Path(root)) as world:
            if can_sandbox():
                world.sandbox()
            before = [probe(world).wall for _ in range(3)]
            runs.append(figures := function(world))
            figures.unit = statistics.median([*before, *(probe(world).wall for _ in range(3))])
            figures.probes = figures.timed / figures.unit
    return sorted(runs, key=lambda figures: figures.probes)[repeats // 2]


def main(names):
    if unknown := set(names) - {function.__name__ for function, *_ in ROWS}:
        sys.exit(f"no row {', '.join(sorted(unknown))}; there are: {' '.join(f.__name__ for f, *_ in ROWS)}")
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(f"Scale {SCALE}. Sandbox {'on' if can_sandbox() else 'off'}. MB is the largest process's peak.\n")
    print(f"{'':39} probes probe s  wall s   CPU s    MB requests points pushes  targets")
    for function, title, targets, repeats in ROWS:
        if function.__name__ in names or not names:
            m = median(function, repeats if SCALE == 1 else 1)
            times = f"{m.probes:6.1f} {m.unit:7.2f} {m.wall:7.2f} {m.cpu:7.2f}"
            goals = [f"{key} {most}{' MISSED' * (getattr(m, key) > most)}" for key, most in targets.items()]
            counts = f"{m.memory:5.0f} {m.requests:8} {m.points:6} {m.pushes:6}"
            print(f"{title:39} {times} {counts}  {', '.join(goals) if SCALE == 1 else ''}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
