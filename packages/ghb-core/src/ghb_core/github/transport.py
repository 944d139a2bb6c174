"""A requests session that opens many parallel connections cheaply."""

import os
import ssl
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from requests.utils import DEFAULT_CA_BUNDLE_PATH


class _SharedContextAdapter(HTTPAdapter):
    """Loads the CA bundle once. By default every parallel connection parses it again."""

    def __init__(self, size: int) -> None:
        bundle = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE") or DEFAULT_CA_BUNDLE_PATH
        self.context = ssl.create_default_context(cafile=bundle)
        super().__init__(pool_maxsize=size)

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        return host, {**pool, "ssl_context": self.context}

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        """Do nothing: the shared context already requires a valid certificate and host name."""


def new_session(url: str, size: int) -> requests.Session:
    session = requests.Session()
    session.proxies = requests.utils.get_environ_proxies(url)
    session.trust_env = False  # Ignore .netrc, whose entry would replace the token.
    scheme = url.partition(":")[0]
    adapter = _SharedContextAdapter(size) if scheme == "https" else HTTPAdapter(pool_maxsize=size)
    session.mount(f"{scheme}://", adapter)
    return session
