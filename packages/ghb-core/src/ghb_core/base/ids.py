"""Short names for things: a digest of their content, or a random id."""

import json
import os


def digest(*parts: object) -> str:
    import hashlib  # It takes 4 ms, and most stages of an idle tick need no digest.

    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]


def new_id() -> str:
    return os.urandom(8).hex()
