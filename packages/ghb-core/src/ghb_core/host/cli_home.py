"""An item's private copy of its CLI's directory, which the sandbox shows where the owner's would be.

The agent can write there, so the copy is made anew for each turn. Only its conversations stay.
"""

import json
import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from ghb_core import Json
from ghb_core.agents.interface import Provider
from ghb_core.base import files, log, paths
from ghb_core.config.schema import Config
from ghb_core.host import logins, secrets, toolchains
from ghb_core.host.conversations import homes_in
from ghb_core.host.sandbox import Mount, shown

MAX_LOGIN_BYTES = 100_000
# The files that may hold a key for an MCP server or a hook.
_SETTINGS_FILES = ("settings*.json", "*mcp.json", "hooks.json", "plugin.json", "*config.toml", ".env*")


class CliHome:
    def __init__(
        self, config: Config, provider: Provider, item_directory: Path, additions: Mapping[Path, Json] | None = None
    ) -> None:
        """`additions` are laid over the provider's edited settings."""
        self.config, self.provider, self.additions = config, provider, additions or {}
        self.path = homes_in(item_directory) / provider.name
        self.lent: Json = {}  # The login that the last turn had.
        self._copied_settings: list[Path] = []
        # Each of the CLI's directories, and the copy of it.
        self._copies = {
            directory: self.path.with_name(f"{provider.name}.{index}") if index else self.path
            for index, directory in enumerate(provider.directories())
        }

    @contextmanager
    def filled(self) -> Iterator[list[Mount]]:
        """Yields the mounts that show the copy, and the CLI's program."""
        self._empty()
        self._copied_settings = []
        try:
            for directory, copy in self._copies.items():
                directory.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._copy_settings(directory, copy)
            self._watch_guards()
            mounts = self._program()
            mounts += [Mount(directory, copy, True) for directory, copy in self._copies.items()]
            mounts += [*self._write_edited_settings(), *self._lend_login()]
            secrets.remember_exposed(self.config, {}, self._copied_settings)
            yield mounts
            self._take_back_login()
        finally:
            self._empty()

    def renew_login(self) -> bool:
        """After the vendor refused the last turn's token. Returns whether the next turn will have a newer one."""
        return bool(self.lent) and logins.replace(self.provider, self.lent)

    def _empty(self) -> None:
        """Delete all but the conversations, and follow no link in doing so."""
        for copy in self._copies.values():
            copy.mkdir(parents=True, exist_ok=True)
            copy.chmod(0o700)
            for entry in copy.iterdir():
                if not stat.S_ISDIR(entry.lstat().st_mode):
                    entry.unlink()
                elif entry.name not in self.provider.conversations:
                    files.delete_tree(entry)

    def _copy_settings(self, directory: Path, copy: Path) -> None:
        logins_and_tokens = [*filter(None, [self.provider.login_file()]), *self.config.token_files()]
        barred = [path.resolve() for path in (paths.config_dir(), paths.state_dir(), *logins_and_tokens)]
        for entry in directory.iterdir():
            if any(entry.match(pattern) for pattern in self.provider.settings):
                self._copy(entry, copy / entry.name, [Path.home().resolve(), directory.resolve()], barred)

    def _copy(self, source: Path, target: Path, above: list[Path], barred: list[Path]) -> None:
        """Copy with links resolved. Leave out a link that leads up to a directory in `above`, or to ghb's secrets."""
        try:
            real = Path(os.path.realpath(source)) if source.is_symlink() else source
            if any(files.is_within(each, real) for each in above) or any(files.is_within(real, b) for b in barred):
                return
            if real.is_file():
                copy_without_tokens(self.config, real, target)
                if any(target.match(pattern) for pattern in _SETTINGS_FILES):
                    self._copied_settings.append(target)
            elif real.is_dir() and source.name != ".git":
                target.mkdir()
                real = real.resolve()
                for entry in real.iterdir():
                    self._copy(entry, target / entry.name, [*above, real], barred)
        except (FileNotFoundError, PermissionError) as error:
            log.info(f"{self.provider.name} goes without {source}: {error.strerror}")

    def _watch_guards(self) -> None:
        blank = partial(secrets.blanked, self.config)
        for path, text in self.provider.watched_guards(blank).items():
            files.write_text(self._copies[path.parent] / path.name, blank(text))

    def _write_edited_settings(self) -> Iterator[Mount]:
        for path, settings in self.provider.edited_settings().items():
            copy = self.path / path.name
            files.write_text(
                copy, secrets.blanked(self.config, json.dumps(settings | self.additions.get(path, {}), indent=2))
            )
            self._copied_settings.append(copy)
            if path.parent not in self._copies:
                yield Mount(path, copy, True)

    def _program(self) -> list[Mount]:
        named = [word for word in self.provider.program() or [] if Path(word).is_absolute()]
        inside = [directory / name for directory in self._copies for name in self.provider.installations]
        return shown([*toolchains.installed({}, named), *filter(Path.exists, inside)])

    def _login_copy(self) -> Path | None:
        path = self.provider.login_file()
        return self._copies[path.parent] / path.name if path else None

    def _lend_login(self) -> list[Mount]:
        """An access token is read-only. Without it the CLI would say "not logged in", which pauses every item."""
        self.lent = logins.lend(self.provider)
        path, copy = self.provider.login_file(), self._login_copy()
        if not path or not copy or not self.lent:
            return []
        files.write_json(copy, self.lent)
        copy.chmod(0o600)
        self._copied_settings.append(copy)
        return [] if self.provider.renews_in_sandbox else [Mount(path, copy)]

    def _take_back_login(self) -> None:
        copy = self._login_copy()
        if not copy or not self.lent:
            return
        with suppress(PermissionError, FileNotFoundError):
            found = copy.lstat()
            is_plain_and_small = stat.S_ISREG(found.st_mode) and found.st_size < MAX_LOGIN_BYTES
            returned = files.read_json(copy) if is_plain_and_small else {}
            if self.provider.is_renewal_of(self.lent, returned):
                secrets.remember_exposed(self.config, {}, [copy])
                logins.take_back(self.provider, self.lent, returned)


def copy_without_tokens(config: Config, source: Path, target: Path) -> None:
    text = source.read_bytes().decode(errors="surrogateescape")
    target.write_bytes(secrets.blanked(config, text).encode(errors="surrogateescape"))
    shutil.copymode(source, target)
