"""One repository's run: read, plan, write, print."""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ghb_core import Json
from ghb_core.base import clock, files, log
from ghb_core.base.errors import GhbError
from ghb_core.config.schema import Config
from ghb_core.github.client import RefusedError, client
from ghb_core.github.trust import Trust
from ghb_core.tool import records

from . import backlog, dispatcher, layout, listing, publish, state_issue
from .context import Context
from .model import READY, Entry, Unit
from .plan import plan
from .publish import Plan
from .quota import Quota


class Run:
    def __init__(self, config: Config, repo: str, args: argparse.Namespace, given: Context) -> None:
        self.config, self.repo, self.args, self.given = config, repo, args, given
        self.in_files = config.recommend.mode == "file"
        self.state_file = Path(config.recommend.state_file).expanduser()
        self.trust, self.quota = Trust(client(), config, repo), Quota(client())
        pool = ThreadPoolExecutor(1)
        self._about = pool.submit(
            listing.overview, client(), repo, config.lease_prefix, args.state_issue, file_mode=self.in_files
        )
        self._leases = pool.submit(lambda: listing.leases(config, repo, self._about.result()))

    def init(self) -> int:
        issue = state_issue.find(self.repo, self._about.result(), self.args.state_issue)
        empty = publish.rendered(self.config, self._plan([], []), "", "")
        if issue or (self.in_files and self.state_file.exists()):
            log.progress(f"{issue['url'] if issue else self.state_file} exists already")
        elif self.args.body:
            records.write(empty)
        elif self.args.dry_run:
            log.progress(f"would create {self.state_file if self.in_files else f'a state issue in {self.repo}'}")
        elif self.in_files:
            files.write_text(self.state_file, empty)
            log.progress(f"created {self.state_file}")
        else:
            log.progress(f"created {state_issue.create(self.repo, empty)}")
        return 0

    def rank(self) -> int:
        items = [] if self.in_files else listing.open_items(client(), self.repo, self._about.result)
        about = self._about.result()
        self.trust.own_id = about["viewer"]  # That spares a request.
        issue = state_issue.find(self.repo, about, self.args.state_issue)
        if not (issue or self.in_files or self.args.dry_run or self.args.body):
            raise state_issue.missing(self.repo)
        if self.in_files:
            from . import epics

            made = self._plan(epics.read(self.trust, about["pulls"]), [])
        else:
            made = self._plan(*backlog.read(self.trust, about, items, issue["number"] if issue else None))
        try:
            self._write(made, issue)
        finally:  # The ranking holds, whatever became of the write.
            for entry in () if self.args.body else made.entries:
                records.emit(self._record(entry))
        return int(any(entry.unit.problem for entry in made.entries))

    def _plan(self, units: list[Unit], notes: list[str]) -> Plan:
        about, leases = self._about.result(), self._leases.result()
        view = dispatcher.view(self.config, self.repo, about, leases, self.given, self.quota.line(clock.now()))
        entries = plan(self.repo, [unit._replace(archived=about["isArchived"]) for unit in units], view)
        if self.given.slots is None:
            pinned = {str(entry.provider) for entry in entries if entry.category == READY}
            view = dispatcher.with_slots_for(view, self.config, pinned)
        if label := self.config.recommend.only_label:
            notes = [*notes, f"Only units labelled `{layout.plain(label)}` are ranked (`recommend.only_label`)."]
        return Plan(entries, view, notes)

    def _write(self, made: Plan, issue: Json | None) -> None:
        if issue and not (self.args.dry_run or self.args.body):
            try:
                publish.to_issue(self.trust, issue, made, own_quota="github" not in self.given.limits)
            except RefusedError:
                if self._about.result()["isArchived"]:
                    raise GhbError(f"{self.repo} is archived and takes no edit; use --dry-run, or drop it") from None
                raise
            return
        stored = publish.stored_in(self.state_file) if self.in_files else (issue["body"] or "") if issue else ""
        body = publish.rendered(self.config, made, stored, issue["url"] if issue else self.state_file)
        if self.args.body:
            records.write(body.removesuffix("\n") + "\n")
        elif not self.args.dry_run:
            files.write_text(self.state_file.resolve(), body)

    def _record(self, entry: Entry) -> Json:
        unit = entry.unit
        return {
            "repo": self.repo,
            **({"number": unit.number} if unit.number else {"slug": unit.ref[1:]}),
            "category": entry.category,
            "rank": entry.rank,
            "provider": entry.provider,
            "sub_issues": unit.open_count,
            "reason": entry.reason,
        }
