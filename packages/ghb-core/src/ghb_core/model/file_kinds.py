"""What a file is, judged by its path alone."""

import posixpath
import re
from collections.abc import Collection
from fnmatch import fnmatchcase

_LITTER_DIRECTORY = re.compile(
    r"(?:^|/)(?:node_modules|bower_components|\.pnpm-store|\.npm|\.venv|site-packages|\.tox|\.nox|\.eggs|[^/]+\.egg-info"
    r"|__pycache__|__pypackages__|\.\w+[_-]cache|\.cache|\.hypothesis|\.ipynb_checkpoints|htmlcov|\.nyc_output|\.gradle"
    r"|\.m2|vendor/bundle|\.next|\.nuxt|\.turbo|\.svelte-kit|\.terraform|\.dart_tool|\.build)/"
)
_LITTER_FILE = re.compile(
    r"(?:\.(?:orig|rej|py[co]|sw[op]|tsbuildinfo)|~|_(?:BACKUP|BASE|LOCAL|REMOTE)_\d+(?:\.\w+)?"
    r"|(?:^|/)(?:\.DS_Store|\.coverage(?:\.[^/]+)?|\.eslintcache|nohup\.out|core\.\d+))$"
)
# A directory that holds one of these is an environment or a cache, whatever its name.
_LITTER_MARKS = ("/pyvenv.cfg", "/CACHEDIR.TAG", "/conda-meta/history", "/CMakeCache.txt")
_CREDENTIALS = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", "*.tfstate"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"),
    *("credentials", "*credentials.json", "secrets.json", "secrets.y*ml", ".claude.json"),
)
# Tools keep a login in `auth.json`, at the top or in a hidden directory. Elsewhere it is usually a translation.
_LOGIN_FILE = r"(?:^|(?:^|/)\.[^/]+/(?:.*/)?)auth\.json$"
_SAMPLE = r"(?i)example|sample|template|\.dist$"
_SOURCE = (
    r"\.(?:py|pyi|js|jsx|mjs|cjs|ts|tsx|vue|svelte|go|rs|rb|java|kt|scala|cs|fs|c|h|cc|cpp|hpp|m|swift|php|pl|lua|ex|exs"
    r"|erl|hs|ml|clj|dart|zig|r|jl|sh|bash|ps1|sql|proto|tf|css|scss)$"
)
_GENERATED = r"(?:\.min\.\w+|\.d\.ts|_pb2\w*\.pyi?|\.pb\.\w+|(?:^|/)_version\.py|[._-](?:generated|gen|g)\.\w+)$"
_BUILD_DIRECTORIES = ("build", "_build", "dist", "out", "target", "obj", "coverage", "vendor", "deps", "site", "_site")
_MANIFEST = (
    r"(?:package\.json|pyproject\.toml|setup\.py|Cargo\.toml|go\.mod|pom\.xml|build\.gradle(?:\.kts)?|CMakeLists\.txt"
    r"|Makefile|Gemfile|composer\.json|mix\.exs|conf\.py|[^/]+\.[cf]sproj)"
)
_TEST = r"(?:^|/)(?:tests?|__tests__|specs?)/|(?:^|/)test[_-][^/]+$|[._-](?:test|spec)\.\w+$|[a-z]Tests?\.\w+$"
_CI = (
    r"^(?:\.github/(?:workflows|actions)/|\.circleci/|\.buildkite/"
    r"|(?:\.gitlab-ci|\.travis|\.drone|azure-pipelines)\.ya?ml$|Jenkinsfile$)"
)


def litter_roots(paths: Collection[str]) -> dict[str, str]:
    """Those of the paths that are environments, dependencies, caches or debris, each with the top of its tree."""
    marked = [path.removesuffix(mark) + "/" for mark in _LITTER_MARKS for path in paths if path.endswith(mark)]
    found = {}
    for path in paths:
        if root := next((root for root in marked if path.startswith(root)), None):
            found[path] = root
        elif directory := _LITTER_DIRECTORY.search(path):
            found[path] = path[: directory.end()]
        elif _LITTER_FILE.search(path):
            found[path] = path
    return found


def is_named_like_credentials(path: str) -> bool:
    if re.search(_LOGIN_FILE, path, re.IGNORECASE):
        return True
    name = posixpath.basename(path).lower()
    return any(fnmatchcase(name, pattern) for pattern in _CREDENTIALS) and not re.search(_SAMPLE, name)


def is_source(path: str) -> bool:
    return bool(re.search(_SOURCE, path, re.IGNORECASE)) and not re.search(_GENERATED, path)


def is_build_directory(directory: str, tracked: Collection[str]) -> bool:
    """Whether it has a build's usual name, and lies where a project begins. `src/build/` is source."""
    parent, name = posixpath.split(directory.rstrip("/"))
    if name not in _BUILD_DIRECTORIES:
        return False
    manifest = re.compile(re.escape(f"{parent}/") + _MANIFEST)
    return not parent or any(manifest.fullmatch(path) for path in tracked)


def is_test(path: str) -> bool:
    return bool(re.search(_TEST, path))


def is_ci(path: str) -> bool:
    return bool(re.search(_CI, path))
