"""What other bots take as a command. They read a post's raw text, so a command works in code too."""

_BOTS = r"[\w-]*bot|bors|mergify(?:io)?|claude|codex|cursor|copilot|coderabbitai|gemini-cli|rust-timer|sourcery-ai"
_AT_LINE_START = (
    r"/[a-z][\w-]*+(?!/|\.\w)",  # Such as /lgtm, but not a path.
    r"bors:? +(?:r[+=-]|d[+=]|p=|merge|try|retry|delegate|cancel|ping|single)",
    r"(?:atlantis|digger) +(?:apply|plan|unlock|import|state|approve_policies)\b",
    r"(?:bugbot run|cursor review|pre-commit\.ci (?:run|autofix))\b",
    r"(?:recheck|reverify|\.deploy|\.noop)(?: +\w[\w ]*)?$",
)
_ANYWHERE = (
    rf"(?<![a-z0-9])@(?:{_BOTS})(?![\w/(-]|\.\w)",
    r"(?<!\S)r\? +[@\w]",
    r"\b(?:ok to test|(?:re)?test this please|add to whitelist|hereby sign the CLA)\b",
    # A squash merge copies these into a commit message, where they switch the checks off.
    r"\[(?:(?:skip|no)[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip)\]",
    r"\bskip-checks: *true|\bNO_CI\*\*\*",
)

# This matches up to a command's first character, after which it can be broken.
BOT_COMMAND = rf"(?im)(?:^[^\S\n]*+(?={'|'.join(_AT_LINE_START)})|(?={'|'.join(_ANYWHERE)}))."
