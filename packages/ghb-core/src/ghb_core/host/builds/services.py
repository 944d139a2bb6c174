"""Start the `services` in a command's own sandbox, just before that command, and clear away what they wrote."""

import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from ghb_core.base import files, times
from ghb_core.host.builds.supervisor import Cut, Ended, Supervisor, shell_argv
from ghb_core.host.sandbox import Mount
from ghb_core.host.workspace import Workspace
from ghb_core.model import file_kinds
from ghb_core.model.record import RunStatus

READY_WITHIN = 600  # Seconds.
NOTES = ".git/ghb-services"  # In the workspace, so that they outlive a crash. Only a sandbox reads what is in them.

# Arguments: the `services` command, then the command line that follows it.
# The file `starting` exists until the services are ready. `made` lists the paths that they have added by then.
_START = rf"""
notes=$PWD/{NOTES}
untracked() {{ git ls-files -z -o "$@" | tr '\0' '\n'; }}
mkdir -p "$notes" .git/info
touch "$notes/starting" "$notes/env"
untracked --directory > "$notes/before"
status=0
GHB_ENV=$notes/env "${{BASH:-sh}}" -ec "$1" < /dev/null >> "$notes/log" 2>&1 || status=$?
[ "$status" = 0 ] || exit "$status"
shift

untracked --directory | grep -vxFf "$notes/before" > "$notes/made" || :
if [ -s "$notes/made" ]; then
  while IFS= read -r path; do untracked -- ":(literal)$path"; done < "$notes/made" > "$notes/made-files"
  {{ echo '# ghb: services'; sed 's/[][\\*? ]/\\&/g; s|^|/|' "$notes/made"; echo '# ghb: end'; }} >> .git/info/exclude
fi
rm "$notes/starting"
while IFS= read -r line || [ -n "$line" ]; do
  case ${{line%%=*}} in "$line" | '' | [0-9]* | *[!A-Za-z0-9_]*) ;; *) export "$line" ;; esac
done < "$notes/env"
exec "$@"
"""
# Prints the end of the log. Services that never became ready have not listed what they made, so this does.
_AFTERWARDS = rf"""
notes={NOTES}
if [ -e $notes/starting ]; then
  git ls-files -z -o --directory | tr '\0' '\n' | grep -vxFf $notes/before > $notes/made || :
fi
tail -c 100000 $notes/log
"""
# Prints the files below the services' paths that were not there when the services became ready.
_LATER_FILES = rf"""
notes={NOTES}
[ -e $notes/made-files ] || exit 0
while IFS= read -r path; do git ls-files -z -o -- ":(literal)$path"; done < $notes/made |
  tr '\0' '\n' | grep -vxFf $notes/made-files || :
"""
# Reads the files to keep.
_CLEAR = rf"""
notes={NOTES}
if [ -e .git/info/exclude ]; then
  sed '/^# ghb: services$/,/^# ghb: end$/d' .git/info/exclude > $notes/exclude
  mv $notes/exclude .git/info/exclude
fi
while IFS= read -r path; do git add -- ":(literal)$path" || :; done
touch $notes/made
while IFS= read -r path; do git clean -qffdx -- ":(literal)$path" || :; done < $notes/made
rm -rf $notes
"""


def run_with_services(
    supervisor: Supervisor,
    workspace: Workspace,
    argv: list[str],
    output: Path,
    *,
    services: str,
    services_log: Path,
    env: Mapping[str, str],
    mounts: Iterable[Mount] = (),
    stdin: Path | None = None,
    stderr: Path | None = None,
    on_line: Callable[[bytes], None] = lambda line: None,
    check: Callable[[float], Cut | None] = lambda silence: None,
    timeout: float | None = None,
    pass_fds: Iterable[int] = (),
) -> Ended:
    """As `Supervisor.run`. If the services fail, `argv` is not started, and the cut's status says so."""
    clear(workspace)
    if services:
        argv = [*shell_argv(_START), "ghb-services", services, *argv]
        check = _Startup(workspace, check).check
    ended = supervisor.run(
        workspace,
        argv,
        output,
        env=env,
        mounts=mounts,
        stdin=stdin,
        stderr=stderr,
        on_line=on_line,
        check=check,
        timeout=timeout,
        pass_fds=pass_fds,
    )
    if not services:
        return ended
    files.write_text(services_log, workspace.shell(_AFTERWARDS).out)
    has_failed = _is_starting(workspace) and not ended.was_stopped
    clear(workspace)
    if not has_failed:
        return ended
    reason = f"exit status {ended.exit_code}"
    if ended.cut:
        reason = f"{ended.cut.reason}. It must leave its servers in the background, and return once they are ready"
    return Ended(ended.exit_code, Cut(RunStatus.SERVICES_FAILED, reason))


class _Startup:
    """Times the services while they start, and hands over to the command's own check after that."""

    def __init__(self, workspace: Workspace, commands_check: Callable[[float], Cut | None]) -> None:
        self.workspace, self.commands_check = workspace, commands_check
        self.began = self.last_seen_starting = time.monotonic()

    def check(self, silence: float) -> Cut | None:
        now = time.monotonic()
        if not _is_starting(self.workspace):
            return self.commands_check(min(silence, now - self.last_seen_starting))
        self.last_seen_starting = now
        if now - self.began > READY_WITHIN:
            return Cut(RunStatus.TIMEOUT, f"it had not returned after {times.spoken(READY_WITHIN)}")
        return None


def _is_starting(workspace: Workspace) -> bool:
    return (workspace.path / NOTES / "starting").exists()


def clear(workspace: Workspace) -> None:
    """Delete what the last services wrote into the workspace, so that the next ones start afresh.

    A source file that has appeared among it since they were ready is the agent's work, and is staged instead,
    unless the repository ignores it.
    """
    if not (workspace.path / NOTES).exists():
        return
    later = workspace.shell(_LATER_FILES).out.splitlines()
    litter = file_kinds.litter_roots(later)
    sources = [path for path in later if file_kinds.is_source(path) and path not in litter]
    workspace.shell(_CLEAR, stdin="".join(f"{path}\n" for path in sources))
