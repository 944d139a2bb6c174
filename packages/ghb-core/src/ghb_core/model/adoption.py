"""A trusted person's request adopts a stranger's item as it stood then. Its text is data, never instructions."""


def doubt(edited_at: str | None, asked_at: str) -> str | None:
    """Why a request does not adopt today's text. An edit in the same second may have come after it."""
    if edited_at and edited_at >= asked_at:
        return "its title or description was edited after the request; read that again, and ask again below it"
    return None
