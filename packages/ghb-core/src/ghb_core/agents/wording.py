"""Sort a CLI's error message by its wording.

Repeats that can be retried from many positions are bounded, which keeps the search linear.
"""

import re
from datetime import timedelta

_LONG_WAIT = timedelta(minutes=15)


def _any(*patterns: str) -> re.Pattern[str]:
    """Match any of the patterns as whole words; `~` stands for up to five words of the same clause."""
    gap = r"(?: [\w'$%/-]{1,30}(?:[.,]\d[\w-]{0,30})?){0,5} "
    return re.compile(r"\b(?:" + "|".join(patterns).replace(" ~ ", gap) + r")\b")


# Colours, stack frames and URLs hold words and numbers that say nothing about the failure.
_NOISE = re.compile(r"\x1b\[[\d;]*m|^[ \t]*at .{0,300}:\d+\)?(?: \{)?$|https?://[^\s\"\\]+|\\[nrt]", re.MULTILINE)

_ALLOWANCE = r"(?:limits?|quotas?|caps?|allowance|allocation|budget|credits?)"
_SPENT = r"(?:reached|hit|exceeded|exhausted|depleted|used(?: up)?|spent)"
_PLAN = (
    r"(?:usage|spend(?:ing)?|session|hourly|daily|weekly|monthly|\w{1,5}[- ](?:hour|day)|\d[hd]|plan|subscription"
    r"|credit|billing|hard|trial|free|premium|included|message|team|workspace|org|seat|opus|sonnet)"
)
_THROTTLED = _any(r"(?:rate|speed)[- ]?limit\w*|limited to speed|too many requests|throttl\w+")

# Blanked before the rules run: denials, warnings, and limits that are not the provider's.
_LOOK_ALIKES = _any(
    rf"(?:not (?:your|an?)|approaching|nearing|close to|about to|used \d\d?% of) ~ {_ALLOWANCE}",
    r"(?:context|window|length|size|output(?: token)?|retry|turns?|thread|step|time|memory|heap|file) limits?",
    r"(?:disk|storage) quota|(?:maximum|max|run|token) budget",
    r"(?:command|hook|tool) timed out",
)

# The first rule that matches decides, so the specific ones come before the general ones.
_RULES = (
    # Gemini words its throttling as a spent quota; only the length of the wait tells them apart.
    ("transient", _any(r"quota will reset (?:after|in) \d{1,2}(?:\.\d+)?m?s")),
    (
        "limit",
        _any(
            rf"{_SPENT} ~ {_PLAN}(?:'s)? ~ {_ALLOWANCE}(?! of [\d,]+ ~ per min)",
            rf"{_PLAN} ~ {_ALLOWANCE} ~ {_SPENT}",
            r"(?:out of|no more|used all|exhausted) ~ (?:usage|credits?|quota|messages|requests)",
            r"no (?:usage|credits?|quota) (?:left|remaining)",
            r"exhausted your capacity",
            r"(?:requires?|include|runs on) (?:extra )?usage|usage ~ required|slow pool",
            r"usage (?:allocation|limit) ~ (?:disabled|set to)",
            r"not included in your ~ usage|until your hard limit",
            r"(?:quota|limit) ~ per day|(?:requests|tokens) ?per ?day\w*",
        ),
    ),
    # GitHub's limit, met by one of the agent's tools, is no reason to pause the provider.
    ("none", _any(r"(?:github|secondary) ~ rate limit|rate limit ~ github|api rate limit ~ exceeded for")),
    (
        "transient",
        _any(
            r"\w{0,40}per ?(?:min|minute|second)(?:per\w+)?|[rt]pm",
            r"retry in \d{1,2}(?:\.\d+)?m?s",
            r"usually (?:transient|temporary)",
        ),
    ),
    # An empty API balance does not come back by waiting.
    (
        "auth",
        _any(
            r"balance ~ (?:low|empty|exhausted)|insufficient (?:balance|credits?|funds|quota)",
            r"plan and billing|unpaid|past due|payment (?:required|failed|method)|billing (?:error|issue)",
        ),
    ),
    (
        "limit",
        _any(
            rf"you(?:'ve| have)? {_SPENT} (?:your|the) ~ (?<!rate )(?<!token ){_ALLOWANCE}",
            rf"(?:quota|allowance|budget|credits) ~ {_SPENT}",
            r"limit(?: reached| hit)?\W{1,4}(?:resets|\d{10})|your ~ limits? (?:will )?resets?",
        ),
    ),
    # An offer to upgrade often comes with these, but waiting is enough.
    ("transient", _any(r"overloaded|(?:at|no) capacity|(?:high|heavy) (?:demand|load|traffic)")),
    (
        "auth",
        _any(
            r"not (?:logged|signed) in|(?:please|to|must) (?:log|sign) ?in|(?:log|sign)(?:ging|ing)? ?in again",
            r"run \W?(?:\w{1,20} ){0,2}login|unauthori[sz]ed|unauthenticated|not authenticated|re-?authenticate",
            r"(?:authentication|authorization|auth|login) ?(?:is )?(?:required|failed|error)|set an auth method",
            r"(?:failed to|error|could not|unable to) authenticat\w+|permission error|oauth ~ not allowed",
            r"(?:invalid|incorrect|missing|expired|no) ~ (?:(?:x-)?api[- ]key|credentials|(?:bearer|access) token)",
            r"(?:api key|token|credentials|login|subscription|trial|plan) ~ (?:expired|revoked|invalid|not valid)",
            r"(?:account|organi[sz]ation|org|workspace) ~ (?:disabled|deactivated|suspended|banned)",
            r"deactivated workspace|disabled for your|does not (?:have access|meet scope)|ineligible\w*",
            r"failed to refresh ~ token|token refresh failed|suspicious activity|too many (?:computers|free trial)",
            r"upgrade (?:to (?:plus|pro)|your plan to continue)|free plans can only|not (?:available|included) ~ plan",
            r"do(?: not|n't) have access|not work with your ~ plan|(?:credential|key|token) ~ only authori[sz]ed",
            r"(?:updated|accept|agree to) ~ (?:terms|privacy policy)",
            r"(?:identity|age|phone|e-?mail|account|organi[sz]ation|id) ~ verification|(?:mfa|2fa|sso) ~ required",
            r"(?:verify|confirm) your (?:identity|age|phone|e-?mail|account|organi[sz]ation)",
            r"(?:account|organi[sz]ation|org|workspace) ~ (?:be verified|not verified|on hold|under review|locked)",
            r"(?:account|organi[sz]ation) ~ (?:flagged|restricted|terminated)|(?:contact|ask) your ~ admin\w*",
            r"(?:error|status|code|http)\W{1,4}40[123]|403 forbidden",
        ),
    ),
    # These fail the same way on a retry, whatever transport error wraps them.
    (
        "none",
        _any(r"context (?:window|length)|(?:prompt|input|conversation|request) (?:is )?too (?:long|large)"),
    ),
    (
        "transient",
        _any(
            r"(?:error|status|code|http|rejected)\W{1,4}(?:408|429|5\d\d)",
            _THROTTLED.pattern,
            r"resource ~ exhausted|(?:routing|discovery) (?:failed|error)",
            r"(?:could not|failed to) (?:resolve host|lookup)",
            r"temporar(?:y|ily) ~ (?:errors?|issue|failure|unavailable|limiting)|service unavailable",
            r"server error|bad gateway|gateway time-?out|retriableerror|connecterror",
            r"try again (?:later|shortly|in)|retry your request",
            r"(?:connection|stream|socket|network|request) (?:idle )?timeout|socket hang up",
            r"(?:connection|stream|socket|network) ~ (?:error|failed|refused|reset|closed|lost|dropped|stalled)",
            r"disconnected|(?:unable to|failed to|could ?n[o']t|can(?:no|')t) (?:connect|reach)|no internet",
            r"fetch failed|failed to fetch|error sending request|timed out|(?:no|failed to get(?: a)?) response from",
            r"econn\w+|etimedout|enotfound|eai again|e(?:net|host)unreach",
        ),
    ),
)


def kind(text: str, wait: timedelta = timedelta()) -> str:
    """Return "limit" (allowance used up), "transient" (retry soon), "auth" (a person must act) or "none"."""
    text = _NOISE.sub(" ", text).lower().replace("’", "'")
    text = re.sub(r"[\s_*│]+", " ", text)  # Joins wrapped lines and turns error codes into words.
    text = _LOOK_ALIKES.sub(";", text)
    found = next((name for name, rule in _RULES if rule.search(text)), "none")
    # A rate limit with a long wait counts as a spent allowance. Short retries would use up the item's attempts.
    if found == "transient" and wait > _LONG_WAIT and _THROTTLED.search(text):
        return "limit"
    return found
