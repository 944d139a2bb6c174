"""Open the agent's own CLI on an item's conversation and branch, in the sandbox, holding the lease.

With a COMMAND, run that there instead. Afterwards the work is inspected, checked and pushed. No label changes.
"""

import argparse
import sys

from ghb_core.base.errors import UsageError
from ghb_core.config.loading import load_config
from ghb_core.model.record import AttachSection, Record, Task
from ghb_core.tool import entry, item_names, records

from . import pipeline

EXAMPLE = """ghb-attach ann/app#12
  ghb-attach ann/app#12 -- bash"""


def main() -> None:
    parser = entry.parser(__doc__, EXAMPLE, writes=True)
    parser.add_argument("--provider", metavar="NAME", help="whose CLI to open (default: the one in the item's labels)")
    parser.add_argument("item", metavar="ITEM", help="OWNER/NAME#N, a URL, or just N where there is one repository")
    parser.usage = "%(prog)s [OPTIONS] ITEM [-- COMMAND ...]"
    # The command is cut off here, since argparse would drop a further `--` from it.
    end = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser.set_defaults(command=sys.argv[end + 1 :])
    del sys.argv[end:]
    entry.run(parser, attach)


def attach(args: argparse.Namespace) -> int:
    config = load_config()
    repo, number = item_names.parse(args.item, config.repo_names)
    if not (args.command or args.dry_run or (sys.stdin.isatty() and sys.stderr.isatty())):
        raise UsageError("an agent's CLI needs a terminal; run this in one (with ssh, add -t), or give `-- COMMAND`")
    wanted = Record(repo=repo, number=number, task=Task.ATTACH, attach=AttachSection(command=args.command))
    if args.provider:
        wanted.provider = args.provider.lower()
    exit_code, result = pipeline.run(config, wanted, dry_run=args.dry_run)
    if not result:
        return exit_code or 1
    if args.jq or args.dry_run or not sys.stdout.isatty():
        records.emit(result)
    return exit_code
