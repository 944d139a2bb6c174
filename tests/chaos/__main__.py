"""Drive real ghb processes on simulated hosts through faults, then check the history.

The seed fixes the order of harms and the faulty requests' places in line; the scheduler decides the rest.
"""

import argparse
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

from harness import World

from .checker import violations
from .cluster import Cluster
from .fan_out import fan_out, programs
from .nemesis import Nemesis


def storm(world, args):
    hosts, items, lease, harm_every = (8, 200, 20, 3) if args.long else (4, 20, 10, 1.5)
    cluster = Cluster(world, hosts=hosts, items=items, lease=lease)
    nemesis = Nemesis(cluster, args.seed)
    nemesis.run(harm_every=harm_every, deadline=items * 20)
    log = world.github.log()
    faulty = sum(bool(entry["fault"]) for entry in log)
    print(f"{hosts} hosts, {items} items, {lease} s leases; {len(log)} requests, {faulty} faulty")
    print(", ".join(f"{count} {harm}" for harm, count in sorted(nemesis.done.items())))
    crashes = [
        f"a crash in {host.home}/output"
        for host in cluster.hosts
        if re.search(r"Traceback| crashed \(", (host.home / "output").read_text())
    ]
    return cluster, crashes


def over_ssh(world, args):
    cluster = Cluster(world, hosts=2, items=12, lease=20)
    fan_out(cluster)
    return cluster, [] if len({run["host"] for run in cluster.runs()}) == 2 else ["only one host got work"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--long", action="store_true", help="8 hosts and 200 items, and GNU parallel over ssh")
    args = parser.parse_args()
    if args.long:
        programs()
    for phase in (over_ssh, storm) if args.long else (storm,):
        root, started = Path(tempfile.mkdtemp(prefix="ghb-chaos-")), time.time()
        with World(root / "world") as world:
            cluster, problems = phase(world, args)
            problems += violations(cluster)
            runs, seconds = len(cluster.runs()), time.time() - started
            print(f"{phase.__name__}: {runs} agent runs in {seconds:.0f} s, {len(problems)} violations")
        if problems:
            sys.exit("\n".join([*problems, f"Replay with --seed {args.seed}. The hosts' files are in {root}."]))
        shutil.rmtree(root)


main()
