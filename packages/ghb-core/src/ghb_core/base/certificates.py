"""The certificate authorities that ghb trusts, the same for the API and for git: the system's, and the owner's."""

import os
import re
from functools import cache
from pathlib import Path

from ghb_core.base import files, ids, paths

VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO")
SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",  # Debian, Ubuntu, Alpine and Arch
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  # Fedora and Red Hat
    "/etc/ssl/ca-bundle.pem",  # SUSE
    "/etc/ssl/cert.pem",  # macOS and the BSDs
)
_CERTIFICATE = r"-----BEGIN (?:TRUSTED )?CERTIFICATE-----[^-]+-----END (?:TRUSTED )?CERTIFICATE-----"


def bundle() -> Path:
    """One file with every trusted authority."""
    named = _named_places()
    if not named:
        return _system_bundle()
    text = _joined((_system_bundle(), *named))
    path = paths.CERTIFICATES.path / f"{ids.digest(text)}.pem"
    if not path.exists():
        files.write_text(path, text)
    return path


def git_settings() -> dict[str, str]:
    """Git finds the system's authorities by itself, but reads few of the variables."""
    return {"http.sslCAInfo": str(bundle())} if _named_places() else {}


def remedy() -> str:
    """What to do about a certificate that is not trusted."""
    empty = [str(place) for place in _named_places() if not _certificates_in(place)]
    advice = "add its authority to the system's trust store, or name that authority's PEM file in SSL_CERT_FILE"
    return f"{advice} (no certificate could be read from {', '.join(empty)})" if empty else advice


def _named_places() -> list[Path]:
    values = (os.environ.get(name, "") for name in VARIABLES)
    return [Path(place) for value in values for place in value.split(os.pathsep) if place]


def _system_bundle() -> Path:
    for path in map(Path, SYSTEM_BUNDLES):
        if path.is_file():
            return path
    from requests.utils import DEFAULT_CA_BUNDLE_PATH

    return Path(DEFAULT_CA_BUNDLE_PATH)


@cache
def _joined(places: tuple[Path, ...]) -> str:
    """Each certificate once, since the variables often name the system's own, and parsing them is slow."""
    found = [certificate for place in places for certificate in _certificates_in(place)]
    return "\n".join(dict.fromkeys(found)) + "\n"


def _certificates_in(place: Path) -> list[str]:
    """Those in a file, or in a directory's files. What cannot be read holds none."""
    try:
        if place.is_dir():
            return [found for path in sorted(place.iterdir()) if path.is_file() for found in _certificates_in(path)]
        return re.findall(_CERTIFICATE, place.read_text(encoding="ascii", errors="replace"))
    except OSError:
        return []
