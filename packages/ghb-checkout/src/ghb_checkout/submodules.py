"""Initialise submodules without giving the workspace a token."""

import os
import posixpath
import re
from functools import partial

from ghb_core.base import hosts
from ghb_core.base.errors import GhbError, NeedsPersonError, UnavailableError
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
git submodule -q init
while [ $# -gt 0 ]; do
  git config "$1" "$2"
  path=$(git config -f .gitmodules "${1%url}path") || path=''
  [ -z "$path" ] || git --literal-pathspecs submodule -q update -- "$path"
  shift 2
done
"""


def initialise(workspace: Workspace, default: str) -> None:
    """Those on our GitHub come through stores of their own; others are cloned as a stranger would."""
    if not os.path.lexists(workspace.path / ".gitmodules") or workspace.shell(_OWN_WORK).out:
        return
    try:
        # Only the default branch may name what the token fetches, or an agent could ask for any private repository.
        _from_stores(workspace, ".", workspace.store, default, MAX_DEPTH)
        with outlet.opened(_gate(workspace, default)) as way_out:
            workspace.shell("git submodule -q update --init --recursive", way_out=way_out).checked("clone it")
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
    listed = parent.git("config", "-z", "--blob", f"{commit}:.gitmodules", "--list").out
    declared = dict(entry.split("\n", 1) for entry in listed.split("\0") if "\n" in entry)
    urls = {key: url for key, url in declared.items() if key.endswith(".url")}
    stores = {key: Store(repo) for key, url in urls.items() if (repo := _repo_on_our_host(url, parent.repo))}
    if not stores or not depth:
        return
    for store in stores.values():
        store.fetch()
    with workspace.editing() as state:
        state.stores = sorted({*state.stores, *(store.repo for store in stores.values())})
    redirects = [word for key, store in stores.items() for word in (key, str(store.path))]
    workspace.shell(_UPDATE, directory, *redirects).checked("clone it")
    for key, store in stores.items():
        path = declared.get(key.removesuffix("url") + "path", "")
        if (pinned := parent.git("rev-parse", "--verify", f"{commit}:{path}")).ok:
            _from_stores(workspace, f"{directory}/{path}", store, pinned.out.strip(), depth - 1)


def _repo_on_our_host(url: str, parent: str) -> str | None:
    if url.startswith("../"):
        url = posixpath.normpath(f"{parent}/{url}")
    elif not re.match(rf"(\w+://)?([^@/]+@)?{re.escape(hosts.web_host())}[:/]", url, re.IGNORECASE):
        return None
    try:
        return hosts.repo_name(url)
    except ValueError:
        return None
