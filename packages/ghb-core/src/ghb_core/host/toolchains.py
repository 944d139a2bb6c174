"""What of the owner's machine a build needs: variables and installed tools."""

import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ghb_core.host import programs as program_files

# Each names a directory or file that the sandbox shows read-only.
PATH_VARIABLES = (
    *("JAVA_HOME", "MAVEN_HOME", "GRADLE_HOME", "ANDROID_HOME", "ANDROID_SDK_ROOT", "SDKMAN_DIR", "DOTNET_ROOT"),
    *("GOROOT", "RUSTUP_HOME", "PYENV_ROOT", "RBENV_ROOT", "NVM_DIR", "VOLTA_HOME", "ASDF_DIR", "ASDF_DATA_DIR"),
    *("MISE_DATA_DIR", "CUDA_HOME", "FLUTTER_ROOT", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
    *("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT"),
)
# These may hold a password, so they enter no sandbox.
PROXY_VARIABLES = (
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY"),
    *("http_proxy", "https_proxy", "no_proxy", "all_proxy"),
)
VARIABLES = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "TERM"),
    *PROXY_VARIABLES,
    *("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"),
    *("CC", "CXX", "PKG_CONFIG_PATH", "LD_LIBRARY_PATH", "PYENV_VERSION", "RUSTUP_TOOLCHAIN", "GOFLAGS"),
    *PATH_VARIABLES,
)
# Version managers keep their tools here, under the home directory.
_MANAGED = (
    *(".rustup", ".asdf", ".volta", ".nvm", ".pyenv", ".rbenv", ".nodenv", ".goenv", ".jenv", ".sdkman/candidates"),
    *(".local/lib", ".local/share/mise", ".local/share/uv/python", ".tool-versions"),
)
_MISE_SETTINGS = ("*.toml", "conf.d/*.toml")  # Its key, age.txt, lies beside them.
# A directory with one of these is a toolchain, which is shown whole.
_TOOLCHAIN_MARKS = (
    *("conda-meta", "lib/rustlib", "pkg/tool", "include/node", "lib/jvm.cfg", "bin/m2.conf", "bin/flutter"),
    *("libexec/pyenv", "libexec/rbenv", "libexec/nodenv", "libexec/goenv", "libexec/tfenv-exec", "lib/std/std.zig"),
)
_PROJECT_MARKS = (
    *(".git", ".hg", ".jj", ".svn", ".env", "package.json", "pyproject.toml", "setup.py", "Gemfile", "Cargo.toml"),
    *("go.mod", "pom.xml", "build.gradle", "composer.json", "mix.exs", "Makefile"),
)
_PREFIX_PARTS = ("lib", "lib64", "libexec", "include", "share")
_KEY_PLACES = (
    ".git/config",
    "plugins/*/.git/config",
    "etc/npmrc",
    "versions/node/*/etc/npmrc",
    "installs/node*/*/etc/npmrc",
    "versions/*/pip.conf",
    "versions/*/envs/*/pip.conf",
    "envs/*/pip.conf",
    "envs/*/.condarc",
    # Conda's manual keeps an environment's secrets here.
    "etc/conda/activate.d/env_vars.sh",
    "envs/*/etc/conda/activate.d/env_vars.sh",
)
# Each program that is shown alone costs a mount. Past this many, their directory is shown and the rest is covered.
_MOST_SINGLE_PROGRAMS = 200
SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys", "/snap", "/nix/store"),
    *("/run/current-system", "/home/linuxbrew/.linuxbrew"),
)
_SYSTEM_PREFIXES = tuple(f"{root}/" for root in SYSTEM)


class Toolchains(NamedTuple):
    shown: frozenset[Path]
    hidden: frozenset[Path]  # What must be covered inside the shown places.


def installed(env: Mapping[str, str], programs: list[str]) -> set[Path]:
    """The places outside the system directories that the tools on PATH, and `programs`, need in order to run."""
    return set(find(env, programs).shown)


def find(env: Mapping[str, str], programs: list[str]) -> Toolchains:
    named = tuple(Path(env[name]) for name in PATH_VARIABLES if env.get(name))
    return _find(Path.home(), env.get("PATH", ""), named, tuple(programs))


def mise_settings() -> list[Path]:
    return [path for pattern in _MISE_SETTINGS for path in (Path.home() / ".config/mise").glob(pattern)]


@cache
def _find(home: Path, search_path: str, named: tuple[Path, ...], programs: tuple[str, ...]) -> Toolchains:
    search = _Search(home)
    for root in (*(home / name for name in _MANAGED), *named):
        search.add_toolchain(root)
    for directory in dict.fromkeys(search_path.split(os.pathsep)):
        search.add_path_entry(Path(directory))
    for program in programs:
        # A launcher in a system directory may start one under the home directory.
        for step in (Path(program), *program_files.leads_to(Path(program), home)):
            search.add_program(step)
    for path in (*mise_settings(), Path("/etc/resolv.conf").resolve()):
        search.show(path)
    return Toolchains(frozenset(search.shown), frozenset(search.hidden))


class _Search:
    """Collects programs, what they lead to, and the toolchains that they are part of."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.shown: set[Path] = set()
        self.hidden: set[Path] = set()
        self._toolchains: set[Path] = set()
        self._seen_programs: set[Path] = set()
        self._seen_directories: set[Path] = set()

    def show(self, place: Path) -> None:
        if self._may_show(place) and not self._is_shown(place):
            self.shown.add(place)

    def add_toolchain(self, root: Path) -> None:
        if root in self._toolchains or not self._may_show(root):
            return
        self._toolchains.add(root)
        self.show(root)
        if root.is_dir():
            self.hidden.update(path for path in root.glob("*") if program_files.has_secret_name(path.name))
            self.hidden.update(path for pattern in _KEY_PLACES for path in root.glob(pattern))

    def add_path_entry(self, directory: Path) -> None:
        # Under /mnt, WSL lists Windows' own directories, which are slow to read and hold nothing for us.
        if not directory.is_absolute() or is_system(directory) or directory.is_relative_to("/mnt/c"):
            return
        self._add_installation(directory)
        programs, others = program_files.listing(directory)
        if not self._is_shown(directory) and (not others or len(programs) > _MOST_SINGLE_PROGRAMS):
            self.show(directory)
            self.hidden.update(others)
        for program in programs:
            self.add_program(program)

    def add_program(self, program: Path) -> None:
        waiting = [program]
        while waiting:
            program = waiting.pop()
            if program not in self._seen_programs and not is_system(program):
                self._seen_programs.add(program)
                self._add_installation(program.parent)
                self.show(program)
                waiting += program_files.leads_to(program, self.home)

    def _add_installation(self, directory: Path) -> None:
        """Show what the programs in `directory` were installed with."""
        if directory in self._seen_directories:
            return
        self._seen_directories.add(directory)
        root = directory.parent
        if packages := _package_tree(directory):
            self.show(packages)
        elif directory.name in ("bin", "sbin", "shims", "libexec", "condabin"):
            self._add_prefix(root)
        elif self._is_toolchain(directory):
            self.add_toolchain(directory)

    def _is_toolchain(self, directory: Path) -> bool:
        """One version of a program counts, as in ~/.local/share/APP/versions/1. APP itself may hold its data."""
        real = Path(os.path.realpath(directory))
        is_version = real.parent.name in ("versions", "releases") and str(real).startswith(f"{self.home.resolve()}/.")
        return is_version or _has_any(directory, _TOOLCHAIN_MARKS)

    def _add_prefix(self, root: Path) -> None:
        if root in (self.home, self.home / ".local"):
            return
        if self._is_toolchain(root):
            self.add_toolchain(root)
        elif _has_any(root, ("pyvenv.cfg",)):
            # Only its parts are shown, since a virtual environment can be made in a project's own directory.
            for name in ("pyvenv.cfg", "bin", *_PREFIX_PARTS):
                self.show(root / name)
            self.add_program(root / "bin/python")
        elif _has_any(root, ("lib", "libexec")) and not self._is_in_project(root):
            for name in _PREFIX_PARTS:
                self.show(root / name)
            self.add_path_entry(root / "bin")

    def _is_in_project(self, directory: Path) -> bool:
        """The home directory does not count, since many keep their dotfiles in git."""
        above = (place for place in directory.parents if not self.home.is_relative_to(place))
        return _has_any(directory, _PROJECT_MARKS) or any(_has_any(place, (".git", ".hg", ".jj")) for place in above)

    def _is_shown(self, place: Path) -> bool:
        return place in self.shown or place.parent in self.shown or not self.shown.isdisjoint(place.parents)

    def _may_show(self, place: Path) -> bool:
        if place.parent in self.shown:
            return True
        if not place.is_absolute() or is_system(place) or not os.access(place, os.F_OK):
            return False
        real = place.resolve()
        return not self.home.resolve().is_relative_to(real) and real.name not in (".ssh", ".gnupg", ".aws")


def _package_tree(directory: Path) -> Path | None:
    """The Node packages that `directory` is among. pnpm 11 links them to one another in store/v11/links."""
    found = re.match(r".*?/(?:v\d+/links|node_modules)(?=/)", f"{directory}/")
    return Path(found[0]) if found else None


def _has_any(directory: Path, names: tuple[str, ...]) -> bool:
    return any(os.path.lexists(f"{directory}/{name}") for name in names)


def is_system(path: Path) -> bool:
    return f"{path}/".startswith(_SYSTEM_PREFIXES)
