"""What GitHub's refusals mean, and what the owner can do about each."""

from collections.abc import Mapping

# Words in a refusal that keeps the token from a whole repository whatever its permissions, and the remedy for each.
_BARRIERS = {
    "saml": "authorise the token for the organisation's single sign-on",
    "ip allow list": "have this host's address added to the organisation's IP allow list",
    "oauth app access restrictions": "have the organisation approve the token's app, or use a personal access token",
    "forbids access via": "make a token of the kind and lifetime that the organisation allows",
}


def way_past_barrier(cause: str, headers: Mapping[str, str]) -> str | None:
    """The remedy, if an organisation's policy caused this refusal."""
    sign_on_url = headers.get("x-github-sso", "").partition("url=")[2]
    if sign_on_url:
        return f"{_BARRIERS['saml']} at {sign_on_url}"
    return next((remedy for words, remedy in _BARRIERS.items() if words in cause.lower()), None)


def remedy(status: int, headers: Mapping[str, str]) -> str | None:
    """The remedy for any other refusal."""
    if status == 403:
        return f"give the token {headers.get('x-accepted-github-permissions') or 'write access to the repository'}"
    if status == 404:
        return "check the name, and that the token may see it"
    return None
