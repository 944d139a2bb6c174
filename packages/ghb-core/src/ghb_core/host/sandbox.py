"""The bubblewrap sandbox. It starts empty: only what is listed here, or by the caller, can be seen."""

import os
import shutil
import stat
import sys
from collections.abc import Iterable
from functools import cache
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


def wrap(config: Config, argv: list[str], cwd: Path, mounts: list[Mount]) -> list[str]:
    system = [Path(path) for path in toolchains.SYSTEM if Path(path).exists()]
    mounts = [
        *shown(system),
        *(Mount(path) for path in (Path("/tmp"), Path("/var/tmp"), Path("/dev/shm"), Path.home())),
        *shown(path for path in config.sandbox.read if path.exists()),
        *mounts,
        *shown((path for path in config.sandbox.write if path.exists()), writable=True),
    ]
    bwrap = shutil.which("bwrap") or "bwrap"
    arguments = ["--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    arguments += ["--proc", "/proc", "--dev", "/dev", "--unshare-net"]
    placed = _placed([*mounts, *_masks(config, mounts)])
    for mount in placed.values():
        if not mount.source:
            arguments += [*_size_limit(bwrap, mount.target), "--tmpfs", str(mount.target)]
        elif _can_stay_link(mount, placed):
            arguments += ["--symlink", str(mount.source.resolve()), str(mount.target)]
        else:
            arguments += ["--bind" if mount.writable else "--ro-bind", str(mount.source), str(mount.target)]
    # Both are held in memory, and bubblewrap can give them no size.
    arguments += ["--remount-ro", "/dev", "--remount-ro", "/"]
    return [bwrap, *arguments, "--chdir", str(cwd), "--", *argv]


def _placed(mounts: list[Mount]) -> dict[Path, Mount]:
    """The mounts to make by their targets, outer ones first. Of two with one target, the later counts."""
    by_target = {mount.target: mount for mount in mounts}
    placed: dict[Path, Mount] = {}
    for mount in sorted(by_target.values(), key=lambda each: len(each.target.parts)):
        above = _holder(mount.target, placed)
        if not above or _fits_in(mount, above):
            placed[mount.target] = mount
    return placed


def _holder(path: Path, placed: dict[Path, Mount]) -> Mount | None:
    return next((placed[place] for place in (path, *path.parents) if place in placed), None)


def _fits_in(mount: Mount, above: Mount) -> bool:
    if not above.source:
        return True
    if above.source == above.target and mount.source == mount.target and mount.writable == above.writable:
        return False  # It shows already, and may be a symlink, which cannot be mounted on.
    mount_point = above.source.resolve() / mount.target.relative_to(above.target)
    if not above.writable:
        return mount_point.exists()  # A cache below a directory that the owner shows read-only has no place to go.
    # In a directory of ghb's that an agent can write, a link on the way is the agent's, and bubblewrap would follow it.
    return above.source == above.target or os.path.realpath(mount_point) == str(mount_point)


def _can_stay_link(mount: Mount, placed: dict[Path, Mount]) -> bool:
    """A program finds its own files through its link. So the link is kept if what it leads to is in sight."""
    if mount.source != mount.target or not mount.target.is_symlink() or not mount.target.is_file():
        return False
    above, destination = _holder(mount.target.parent, placed), _holder(mount.target.resolve(), placed)
    if mount.writable or (above and above.source):
        return False
    return destination is not None and destination.source == destination.target


def _size_limit(bwrap: str, directory: Path) -> list[str]:
    """Temporary directories are held in memory. /tmp may take a quarter of it, and each of the others a sixteenth."""
    if not _takes_size(bwrap):
        return []
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return ["--size", str(memory // (4 if directory == Path("/tmp") else 16))]


@cache
def _takes_size(bwrap: str) -> bool:
    """`--size` came with bubblewrap 0.7, and a setuid one refuses it. Reading the program is quicker than asking it."""
    try:
        return not Path(bwrap).stat().st_mode & stat.S_ISUID and b"--size" in Path(bwrap).read_bytes()
    except OSError:
        return False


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
    elif (done := run_command(wrap(config, ["/bin/sh", "-c", ":"], Path("/"), []), {}, timeout=30)).ok:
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
