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
        self.config = config
        self.repo = repo
        self.args = args
        self.given = given
        self.is_read_only = args.dry_run or args.body
        self.is_file_mode = config.recommend.mode == "file"
        self.state_file = Path(config.recommend.state_file).expanduser()
        self.trust = Trust(client(), config, repo)
        self.quota = Quota(client())
        # The overview and then the leases are read in the background, while the open issues are listed.
        pool = ThreadPoolExecutor(1)
        self._overview = pool.submit(
            listing.overview, client(), repo, config.lease_prefix, args.state_issue, file_mode=self.is_file_mode
        )
        self._leases = pool.submit(lambda: listing.read_leases(config, repo, self._overview.result()))

    def init(self) -> int:
        issue = state_issue.find(self.repo, self._overview.result(), self.args.state_issue)
        empty_body = publish.rendered(self.config, self._plan([], []), stored="", place="")
        if issue:
            log.progress(f"{issue['url']} exists already")
        elif self.is_file_mode and self.state_file.exists():
            log.progress(f"{self.state_file} exists already")
        elif self.args.body:
            records.write(empty_body)
        elif self.args.dry_run:
            target = self.state_file if self.is_file_mode else f"a state issue in {self.repo}"
            log.progress(f"would create {target}")
        elif self.is_file_mode:
            files.write_text(self.state_file, empty_body)
            log.progress(f"created {self.state_file}")
        else:
            url = state_issue.create(self.repo, empty_body)
            log.progress(f"created {url}")
        return 0

    def rank(self) -> int:
        items = [] if self.is_file_mode else listing.open_items(client(), self.repo, self._overview.result)
        overview = self._overview.result()
        self.trust.own_id = overview["viewer"]  # This spares Trust a request for it.
        issue = state_issue.find(self.repo, overview, self.args.state_issue)
        if not (issue or self.is_file_mode or self.is_read_only):
            raise state_issue.missing(self.repo)
        if self.is_file_mode:
            from . import epics  # It imports yaml, which only file mode needs here.

            made = self._plan(epics.read(self.trust, overview["pulls"]), [])
        else:
            state_number = issue["number"] if issue else None
            units, notes = backlog.read(self.trust, overview, items, state_number)
            made = self._plan(units, notes)
        try:
            self._write(made, issue)
        finally:  # Print the ranking even if it could not be written.
            if not self.args.body:
                for entry in made.entries:
                    records.emit(self._record(entry))
        has_broken_file = any(entry.unit.problem for entry in made.entries)
        return 1 if has_broken_file else 0

    def _plan(self, units: list[Unit], notes: list[str]) -> Plan:
        overview = self._overview.result()
        leases = self._leases.result()
        view = dispatcher.view(self.config, self.repo, overview, leases, self.given, self.quota.line(clock.now()))
        units = [unit._replace(archived=overview["isArchived"]) for unit in units]
        entries = plan(self.repo, units, view, self.config.priority)
        if self.given.slots is None:
            chosen = {str(entry.provider) for entry in entries if entry.category == READY}
            view = dispatcher.with_slots_for(view, self.config, chosen)
        if label := self.config.recommend.only_label:
            notes = [*notes, f"Only units labelled `{layout.plain(label)}` are ranked (`recommend.only_label`)."]
        return Plan(entries, view, notes)

    def _write(self, made: Plan, issue: Json | None) -> None:
        if issue and not self.is_read_only:
            self._write_issue(made, issue)
            return
        # A dry run renders the body too, so that it reports a malformed one.
        place = issue["url"] if issue else self.state_file
        body = publish.rendered(self.config, made, self._stored_body(issue), place)
        if self.args.body:
            records.write(body.removesuffix("\n") + "\n")
        elif not self.args.dry_run:
            files.write_text(self.state_file.resolve(), body)

    def _write_issue(self, made: Plan, issue: Json) -> None:
        try:
            publish.to_issue(self.trust, issue, made, own_quota="github" not in self.given.limits)
        except RefusedError:
            if self._overview.result()["isArchived"]:
                raise GhbError(f"{self.repo} is archived and takes no edit; use --dry-run, or drop it") from None
            raise

    def _stored_body(self, issue: Json | None) -> str:
        if self.is_file_mode:
            return publish.stored_in(self.state_file)
        if issue:
            return issue["body"] or ""
        return ""

    def _record(self, entry: Entry) -> Json:
        unit = entry.unit
        identity: Json = {"number": unit.number} if unit.number else {"slug": unit.ref.removeprefix("#")}
        return {
            "repo": self.repo,
            **identity,
            "category": entry.category,
            "rank": entry.rank,
            "provider": entry.provider,
            "sub_issues": unit.open_count,
            "reason": entry.reason,
        }
