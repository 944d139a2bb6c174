"""The part of a summary that lists the hosts which the sandbox was not allowed to reach."""

import json
from collections.abc import Sequence

from ghb_core.model.item import Item
from ghb_core.model.record import RefusedHost


def describe(refused: Sequence[RefusedHost], item: Item) -> str:
    shown = [each for each in refused if item.private or not each.private]
    parts = []
    if shown:
        parts.append(f"The sandbox was not allowed to reach {', '.join(f'`{each.host}`' for each in shown)}.")
    if entries := [each.allowed_by for each in shown if each.allowed_by]:
        parts.append(
            "If that was needed, add to `sandbox.hosts` in ghb's config, "
            f"as in `sandbox: {{hosts: {json.dumps(entries)}}}`."
        )
    if len(shown) < len(refused):
        command = f"ghb-status {item.repo}#{item.number}"
        parts.append(f"The sandbox was refused a private address, which `{command}` names on the host.")
    return " ".join(parts)
