"""The bubblewrap sandbox. It starts empty: only what is listed here, or by the caller, can be seen."""

import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ghb_core.base import files, paths
from ghb_core.base.command import run_command
from ghb_core.base.errors import UsageError
from ghb_core.base.text import one_line
from ghb_core.config.schema import Config
from ghb_core.host import toolchains

_OPT_OUT = (
    "Or put `sandbox: {mode: none}` in the config: the agent can then read and change "
    "everything that you can, your GitHub token and ssh keys included."
)


class Mount(NamedTuple):
    """Without a source, an empty directory that is thrown away afterwards."""

    target: Path
    source: Path | None = None
    writable: bool = False


def shown(paths: Iterable[Path], *, writable: bool = False) -> list[Mount]:
    return [Mount(path, path, writable) for path in paths]


def wrap(config: Config, argv: list[str], cwd: Path, mounts: list[Mount], *, network: bool) -> list[str]:
    system = [Path(path) for path in toolchains.SYSTEM if Path(path).exists()]
    mounts = [
        *shown(system),
        *(Mount(path) for path in (Path("/tmp"), Path("/var/tmp"), Path.home())),
        *shown(path for path in config.sandbox.read if path.exists()),
        *mounts,
        *shown((path for path in config.sandbox.write if path.exists()), writable=True),
    ]
    by_target = {mount.target: mount for mount in (*mounts, *_masks(config, mounts))}
    arguments = ["--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    arguments += ["--proc", "/proc", "--dev", "/dev", *([] if network else ["--unshare-net"])]
    covered: list[Mount] = []
    for mount in sorted(by_target.values(), key=lambda each: len(each.target.parts)):
        above = next((each for each in reversed(covered) if files.is_within(mount.target, each.target)), None)
        if above and above.source == above.target and mount[1:] == (mount.target, above.writable):
            continue  # It shows already, and may be a symlink, which cannot be mounted on.
        if above and above.source and not above.writable and not mount.target.exists():
            continue  # A cache below a directory that the owner shows read-only has no place to go.
        covered.append(mount)
        if mount.source:
            arguments += ["--bind" if mount.writable else "--ro-bind", str(mount.source), str(mount.target)]
        else:
            arguments += ["--tmpfs", str(mount.target)]
    return [shutil.which("bwrap") or "bwrap", *arguments, "--chdir", str(cwd), "--", *argv]


def _masks(config: Config, mounts: list[Mount]) -> list[Mount]:
    """Cover ghb's own files and the token wherever a shown directory happens to hold them."""
    gh_config = Path(os.environ.get("GH_CONFIG_DIR") or paths.config_dir().with_name("gh"))
    private = [
        paths.config_dir(),
        paths.state_dir(),
        paths.cache_dir(),
        gh_config,
        paths.config_file(),
        *config.token_files(),
    ]
    real = [(mount.target, mount.source.resolve()) for mount in mounts if mount.source]
    return [
        Mount(target / path.relative_to(source), None if path.is_dir() else Path(os.devnull))
        for path in (each.resolve() for each in private if each.exists())
        for target, source in real
        if files.is_within(path, source)
    ]


def require(config: Config) -> None:
    """Fail with this system's remedy if the sandbox is wanted and cannot run."""
    if config.sandbox.mode == "none":
        return
    if sys.platform != "linux":
        problem = "bubblewrap, ghb's sandbox, runs only on Linux; run ghb in a Linux VM."
    elif not shutil.which("bwrap"):
        managers = {"apt-get": "apt-get install", "dnf": "dnf install", "pacman": "pacman -S", "apk": "apk add"}
        install = next((how for tool, how in managers.items() if Path("/usr/bin", tool).exists()), "apt-get install")
        problem = f"bubblewrap, ghb's sandbox, is not installed; run `sudo {install} bubblewrap`."
    elif (done := run_command(wrap(config, ["/bin/sh", "-c", ":"], Path("/"), [], network=True), {}, timeout=30)).ok:
        return
    else:
        problem = f"bubblewrap cannot start ({one_line(done.err)}); {_namespace_remedy()}."
    raise UsageError(f"{problem} {_OPT_OUT}")


def _namespace_remedy() -> str:
    for name, blocking, remedy in (
        (
            "kernel/apparmor_restrict_unprivileged_userns",
            "1",
            "run `sudo apt-get install apparmor-profiles && "
            "sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
            "sudo systemctl reload apparmor`",
        ),
        ("kernel/unprivileged_userns_clone", "0", "run `sudo sysctl -w kernel.unprivileged_userns_clone=1`"),
        ("user/max_user_namespaces", "0", "run `sudo sysctl -w user.max_user_namespaces=15000`"),
    ):
        path = Path("/proc/sys", name)
        if path.exists() and path.read_text().strip() == blocking:
            return remedy
    return "allow user namespaces (in Docker: --security-opt seccomp=unconfined --security-opt systempaths=unconfined)"
