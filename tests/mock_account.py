"""A vendor's login server for the real agent CLIs. As with the real ones, each refresh token works only once.

The CLIs renew at fixed https addresses, so this mock also acts as the owner's proxy, and answers for every host itself.
"""

import json
import ssl
import subprocess
import time
from datetime import UTC, datetime

from mock_model import Handler, MockModel, codex_dummy_token

HOSTS = ("api.anthropic.com", "platform.claude.com", "chatgpt.com", "auth.openai.com")
LIFETIME = 8 * 3600
SCOPES = ["user:inference", "user:profile", "user:sessions:claude_code", "user:mcp_servers"]
CODEX_ACCOUNT = {
    "id": "dummy",
    "workspace_backend_origin": "https://chatgpt.com",
    "account_routing_override": "NO_CONSTRAINT",
}
ROUTES = {
    "/models": {"status": 200, "body": {"models": []}},
    "/accounts/check": {"status": 200, "body": {"accounts": [CODEX_ACCOUNT]}},
}


def make_certificates(directory):
    """Writes ca.pem, and a key and certificate for the vendors' hosts that it has signed."""
    request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    authority = ["-subj", "/CN=mock authority", "-keyout", "ca.key", "-out", "ca.pem"]
    server = ["-subj", "/CN=mock", "-keyout", "server.key", "-out", "server.pem", "-CA", "ca.pem", "-CAkey", "ca.key"]
    server += ["-addext", "subjectAltName=" + ",".join(f"DNS:{host}" for host in HOSTS)]
    server += ["-addext", "basicConstraints=critical,CA:FALSE"]
    for arguments in (authority, server):
        subprocess.run([*request, *arguments], cwd=directory, check=True, capture_output=True)


class AccountHandler(Handler):
    def do_CONNECT(self):
        self.server.hosts.add(self.path)
        self.send_response(200)
        self.end_headers()
        with self.server.tls.wrap_socket(self.connection, server_side=True) as tunnel:
            AccountHandler(tunnel, self.client_address, self.server)
        self.close_connection = True

    def respond(self, path, request):
        token = self.headers.get("authorization", "").removeprefix("Bearer ")
        if path.endswith("/oauth/token"):
            self.send_json(*self.server.renew(request.get("refresh_token")))
        elif token and token not in self.server.valid:
            error = {"type": "authentication_error", "code": "token_expired", "message": "OAuth token has expired."}
            self.send_json(401, {"type": "error", "error": error})
        else:
            super().respond(path, request)

    def handle(self):
        try:
            super().handle()
        except ssl.SSLError:
            self.close_connection = True


class MockAccount(MockModel):
    handler = AccountHandler

    def __init__(self, cli, script, directory):
        super().__init__(script, ROUTES)
        make_certificates(directory)
        self.authority = directory / "ca.pem"
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(directory / "server.pem", directory / "server.key")
        self.cli, self.hosts, self.valid = cli, set(), set()
        self.renewals, self.refused = 0, []

    @property
    def refresh_token(self):
        return f"dummy-refresh-{self.renewals}"

    def _access_token(self, seconds):
        token = codex_dummy_token(seconds, self.renewals)
        if self.cli == "claude":
            token = f"sk-ant-oat01-dummy-{self.renewals}"
        if seconds > 0:
            self.valid.add(token)
        return token

    def login(self, seconds):
        """The text of the CLI's login file, with an access token that lasts for so long."""
        access = self._access_token(seconds)
        if self.cli == "claude":
            tokens = {"accessToken": access, "refreshToken": self.refresh_token, "scopes": SCOPES}
            tokens |= {"expiresAt": int(time.time() + seconds) * 1000, "subscriptionType": "max"}
            return json.dumps({"claudeAiOauth": tokens})
        tokens = {"id_token": access, "access_token": access, "refresh_token": self.refresh_token}
        login = {"auth_mode": "chatgpt", "tokens": tokens | {"account_id": "dummy"}}
        return json.dumps(login | {"last_refresh": datetime.now(UTC).isoformat()})

    def renew(self, refresh_token):
        with self.lock:
            if refresh_token != self.refresh_token:
                self.refused.append(refresh_token)
                return 400, {"error": "invalid_grant"}
            self.renewals += 1
            access = self._access_token(LIFETIME)
            tokens = {"access_token": access, "refresh_token": self.refresh_token, "expires_in": LIFETIME}
            return 200, tokens | {"id_token": access, "scope": " ".join(SCOPES)}
