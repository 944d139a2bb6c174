"""What of the owner's machine a build needs: variables and installed tools."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

# Each names a directory or file that the sandbox shows read-only.
PATH_VARIABLES = (
    *("JAVA_HOME", "MAVEN_HOME", "GRADLE_HOME", "ANDROID_HOME", "ANDROID_SDK_ROOT", "SDKMAN_DIR", "DOTNET_ROOT"),
    *("GOROOT", "RUSTUP_HOME", "PYENV_ROOT", "RBENV_ROOT", "NVM_DIR", "VOLTA_HOME", "ASDF_DIR", "ASDF_DATA_DIR"),
    *("MISE_DATA_DIR", "CUDA_HOME", "FLUTTER_ROOT", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
    *("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT"),
)
VARIABLES = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "TERM"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "no_proxy", "all_proxy"),
    *("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"),
    *("CC", "CXX", "PKG_CONFIG_PATH", "LD_LIBRARY_PATH", "PYENV_VERSION", "RUSTUP_TOOLCHAIN", "GOFLAGS"),
    *PATH_VARIABLES,
)
# Version managers keep their tools here, away from PATH.
_MANAGED = (
    *(".rustup", ".asdf", ".tool-versions", ".volta", ".local/lib", ".local/share/mise", ".config/mise"),
    ".local/share/uv/python",
)
SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys", "/snap", "/nix/store"),
    *("/run/current-system", "/home/linuxbrew/.linuxbrew"),
)
_SYSTEM_PREFIXES = tuple(f"{root}/" for root in SYSTEM)


def installed(env: Mapping[str, str], programs: list[str]) -> set[Path]:
    """The places outside the system directories that the tools on PATH, and `programs`, need in order to run."""
    home = Path.home()
    places = {home / name for name in _MANAGED} | {Path(env[name]) for name in PATH_VARIABLES if env.get(name)}
    places.add(Path("/etc/resolv.conf").resolve())
    links = [Path(program) for program in programs]
    for directory in map(Path, env.get("PATH", "").split(os.pathsep)):
        # Under /mnt, WSL lists Windows' own directories, which are slow to read and hold nothing for us.
        is_own = directory.is_absolute() and not _is_system(directory) and not directory.is_relative_to("/mnt/c")
        if is_own and os.access(directory, os.R_OK) and directory.is_dir():
            places.add(_installation(directory))
            links += [Path(entry.path) for entry in os.scandir(directory) if entry.is_symlink()]
    for link in links:
        places.update(_chain(link))
    return {
        place
        for place in places
        if place.is_absolute() and not _is_system(place) and not home.is_relative_to(place) and place.exists()
    }


def _chain(program: Path, depth: int = 0) -> Iterator[Path]:
    """Each step of a symlink, and the Python behind a virtual environment."""
    if depth > 8 or _is_system(program):
        return
    root = _installation(program.parent)
    # As in share/APP/versions/1/, with the files that it needs. APP's own directory may hold its data.
    is_installed_alone = program.parent.parent.parent.is_relative_to(Path.home() / ".local/share")
    yield root if root != program.parent or is_installed_alone else program
    if program.is_symlink():
        yield from _chain(Path(os.path.normpath(program.parent / program.readlink())), depth + 1)
    elif (root / "pyvenv.cfg").exists():
        yield from _chain(root / "bin" / "python", depth + 1)


def _installation(directory: Path) -> Path:
    """A directory of programs, or the tool's whole tree where its neighbours show that it is one."""
    for place in (directory, *directory.parents):
        if place.name == "node_modules":
            return place
    parent = directory.parent
    if parent not in (Path.home(), Path.home() / ".local") and directory.name in ("bin", "sbin", "shims"):
        is_project = (parent / ".git").exists()
        if any((parent / name).is_dir() for name in (("versions",) if is_project else ("lib", "libexec", "versions"))):
            return parent
    return directory


def _is_system(path: Path) -> bool:
    return f"{path}/".startswith(_SYSTEM_PREFIXES)
