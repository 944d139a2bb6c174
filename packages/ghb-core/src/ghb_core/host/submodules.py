"""Initialise submodules without giving the workspace a token."""

import os
import posixpath
import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from ghb_core.base import hosts
from ghb_core.base.errors import GhbError, NeedsPersonError, UnavailableError
from ghb_core.base.git import SUBMODULE_MODE
from ghb_core.base.text import one_line
from ghb_core.host.network import learned, outlet
from ghb_core.host.network.gate import Gate
from ghb_core.host.store import Store
from ghb_core.host.workspace import Workspace
from ghb_core.model.network import Allowance

MAX_DEPTH = 8
_OWN_WORK = "in_submodules 'git status --porcelain --untracked-files=no; git rev-list -1 HEAD --not --remotes --tags'"
# Arguments: a directory, then each submodule's config key and the URL to use.
_UPDATE = """
cd "./$1" 2>/dev/null && [ -e .git ] || exit 0; shift
while [ $# -gt 0 ]; do
  path=$(git config -f .gitmodules "${1%url}path") || path=''
  if submodules | grep -qxF -- "$path"; then
    git config "$1" "$2"
    git --literal-pathspecs submodule -q update --init -- "$path"
  fi
  shift 2
done
"""
_UPDATE_THE_REST = """
update() {
  submodules | while IFS= read -r path; do
    git --literal-pathspecs submodule -q update --init -- "$path" </dev/null
  done
}
update
in_submodules update
"""


class _Submodule(NamedTuple):
    url_key: str  # The name of its URL's setting.
    url: str
    path: str
    commit: str


def initialise(workspace: Workspace, default: str) -> None:
    """Those on our GitHub come through stores of their own; others are cloned as a stranger would."""
    if not os.path.lexists(workspace.path / ".gitmodules") or workspace.shell(_OWN_WORK).out:
        return
    try:
        # Only the default branch may name what the token fetches, or an agent could ask for any private repository.
        _from_stores(workspace, ".", workspace.store, default, MAX_DEPTH)
        with outlet.opened(_gate(workspace, default)) as way_out:
            workspace.shell(_UPDATE_THE_REST, way_out=way_out).checked("clone it")
    except UnavailableError:
        raise
    except GhbError as error:
        raise NeedsPersonError(
            f"a submodule could not be initialised ({one_line(str(error), 600)}); "
            "make it public or give the token access, and check its URL and commit"
        ) from None


def _gate(workspace: Workspace, default: str) -> Gate:
    """In a fresh clone of the base, this is like `setup`. Later, git may be running what an agent configured."""
    repo, named = workspace.repo, workspace.config.sandbox.hosts
    if workspace.state.untouched:
        learned.begin(repo)
        return Gate(Allowance(named, is_base_setup=True), on_reach=partial(learned.add, repo))
    urls = workspace.store.git("config", "--blob", f"{default}:.gitmodules", "--get-regexp", r"\.url$").out
    declared = re.findall(r"https?://(?:[^/@\s]*@)?([\w.-]+)", urls.lower())
    return Gate(Allowance(named, learned=[*learned.hosts_of(repo), *declared]))


def _from_stores(workspace: Workspace, directory: str, parent: Store, commit: str, depth: int) -> None:
    wanted = _wanted(parent, commit)
    stores = {each: Store(repo) for each in wanted if (repo := _repo_on_our_host(each.url, parent.repo))}
    if not stores or not depth:
        return
    for store in stores.values():
        store.fetch()
    with workspace.editing() as state:
        state.stores = sorted({*state.stores, *(store.repo for store in stores.values())})
    redirects = [word for each, store in stores.items() for word in (each.url_key, str(store.path))]
    workspace.shell(_UPDATE, directory, *redirects).checked("clone it")
    for each, store in stores.items():
        _from_stores(workspace, f"{directory}/{each.path}", store, each.commit, depth - 1)


def _wanted(parent: Store, commit: str) -> Iterator[_Submodule]:
    """The submodules that plain git would clone: not one with `update = none`, nor an entry with no pointer."""
    listed = parent.git("config", "-z", "--blob", f"{commit}:.gitmodules", "--list").out
    declared = dict(entry.split("\n", 1) for entry in listed.split("\0") if "\n" in entry)
    for name in [key.removesuffix(".url") for key in declared if key.endswith(".url")]:
        path = declared.get(f"{name}.path")
        if not path or declared.get(f"{name}.update") == "none":
            continue
        entry = parent.git("--literal-pathspecs", "ls-tree", commit, "--", path).out.split()
        if entry[:1] == [SUBMODULE_MODE]:
            yield _Submodule(f"{name}.url", declared[f"{name}.url"], path, commit=entry[2])


def _repo_on_our_host(url: str, parent: str) -> str | None:
    if url.startswith("../"):
        url = posixpath.normpath(f"{parent}/{url}")
    elif not re.match(rf"(\w+://)?([^@/]+@)?{re.escape(hosts.web_host())}[:/]", url, re.IGNORECASE):
        return None
    try:
        return hosts.repo_name(url)
    except ValueError:
        return None
