"""Read the moment at which a limit lifts from a CLI's message.

A time counts only after a cue such as "resets" or "try again", which leaves out log timestamps, model names
and the like. Each cue is read within a fixed window, so the work is linear in the text.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache
from typing import TypeGuard
from zoneinfo import ZoneInfo, available_timezones

_WINDOW = 200
# A time this recent means today, not tomorrow, because printed times drop the seconds.
_JUST_PASSED = timedelta(minutes=2)
# A yearless date this recent is stale, not next year's.
_STALE = timedelta(days=90)

_NOISE = re.compile(r"\x1b\[[\d;]*m|https?://[^\s\"\\]+|\\[nrt]|[\\*`\"│]")
_CUE = re.compile(
    r"(?<!connection )(?<!conn)(?<!stream )reset\w{0,20}|retry[-_ ]?(?:after|delay|at)\w{0,10}|\|(?=\d{10})"
    r"|\b(?:again|retry|until|till|wait|back|available|ends?|regain|cooldown"
    r"|(?:renew|refresh|resume|restore|refill|replenish|lift|unlock)(?:e?s|e?d|al)?)\b"
    r"|\b(?=\d[\w .]{1,30} (?:until|till|before) (?:the )?reset)"
)
# A log line's timestamp or a count of attempts, which may follow a bare "try again" and names no reset.
_STAMP = re.compile(r"[ \[(]*\d+[-/:]")
_CLAUSE = re.compile(r"(?:[\w' ,/()-]|\.\d){0,70}")
_PREPOSITION = re.compile(r"\b(?:at|on|in|after|by|for|time|date|is)\b|(?=\btomorrow)")

_EPOCH = re.compile(r"[ :=']*(\d{10})(\d{3}|\.\d+)?\b")
_COUNT = re.compile(r"[ :=']*(\d{1,9})\b(?![:/-]|\.\d| ?[a-z]{3})")
_TIMER = re.compile(r" (\d{1,3}):(\d\d):(\d\d)\b")
_NUMBERS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_AMOUNTS = {word: n for n, word in enumerate(_NUMBERS, 1)} | {"a": 1, "an": 1, "half a": 0.5, "half an": 0.5}
_SECONDS = {"ms": 0.001, "mil": 0.001, "mon": 30 * 86400, "w": 7 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}
_SPAN = re.compile(
    r"(?:[ ,:='~<]|and|about|around|approx(?:imately|\.)?|roughly|less than|under|up to|at least|another)*"
    rf"(?:(\d[\d,]*(?:\.\d+)?) ?|({'|'.join(_AMOUNTS)}) )"
    r"(ms|(?:millisecond|month|week|wk|day|hour|hr|minute|min|second|sec)s?|[wdhms])(?![a-z]| tokens| context)"
)

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)?\b\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?:[, -]+(?P<year>20\d\d)\b)?"
_FILLER = r"(?:[ ,:='()\[\]@~·∙]|- |(?:at|on|the|this|around|about)\b)*"
# A moment is a run of these parts, in any order.
_PARTS = [
    re.compile(_FILLER + part)
    for part in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?:t(?=\d)|\b)",
        r"(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d)(?::(?P<second>\d\d))?)? ?(?P<half>[ap])\.? ?m\b\.?",
        r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?(?!\d)",
        r"(?:12(?::00)? )?(?P<hour>noon|midday|midnight)\b",
        rf"{_MONTH} {_DAY}\b{_YEAR}",
        rf"{_DAY}(?: of |\.? |-){_MONTH}{_YEAR}",
        r"(?P<day>\d\d?)(?:st|nd|rd|th)\b",
        r"(?P<month>\d\d?)/(?P<day>\d\d?)(?:/(?P<year>\d{4}|\d\d))?\b",
        r"(?P<day>\d\d?)[.-](?P<month>\d\d?)[.-](?P<year>\d{4})\b",
        rf"(?P<next>next )?(?P<weekday>{'|'.join(_WEEKDAYS)})(?:s|nes|rs?|ur)?(?:day)?\b\.?",
        r"(?P<relative>today|tonight|tomorrow)\b",
    )
]
_OFFSET = re.compile(r"[ (\[]*(?:utc ?|gmt ?|(?=[+-]\d\d))([+-])(\d\d?)(?::?(\d\d))?\b\)?")
_ZONE_NAME = re.compile(r"[ ,(\[]*(?:in )?([a-z][\w/+-]*(?: european)?)(?: (?:standard |daylight |summer )?time)?\)?")
_ALIASES = {
    "America/New_York": ("et", "eastern"),
    "America/Chicago": ("ct", "central"),
    "America/Denver": ("mt", "mountain"),
    "America/Los_Angeles": ("pt", "pacific"),
    "Europe/Paris": ("central european",),
}
_ABBREVIATIONS = {
    -10: "hst", -9: "akst", -8: "pst akdt", -7: "pdt mst", -6: "mdt cst", -5: "cdt est cot pet", -4: "edt ast",
    -3.5: "nst", -3: "adt brt art", -2.5: "ndt", 0: "z utc gmt wet", 1: "bst cet west wat", 2: "cest eet sast cat",
    3: "eest msk eat idt trt", 4: "gst", 5: "pkt", 5.5: "ist", 5.75: "npt", 7: "ict wib", 8: "sgt hkt pht myt awst",
    9: "jst kst", 9.5: "acst", 10: "aest", 10.5: "acdt", 11: "aedt", 12: "nzst", 13: "nzdt",
}  # fmt: skip


def reset_time(text: str, now: datetime, zone: tzinfo) -> datetime | None:
    """Return the first reset that the text names, in UTC. `zone` applies where the text names none."""
    text = " ".join(_NOISE.sub(" ", text).lower().replace("−", "-").split())
    now = now.astimezone(UTC)
    times = []
    for cue, rest in _leads(text):
        with suppress(ValueError, OverflowError, OSError, KeyError):  # "Feb 30" and "25:61" name no time.
            found = _epoch(rest) or _after(cue, rest, now) or _moment(rest, now, zone)
            if found:
                times.append(found)
    # Prefer a time that is not within the next minute, since the CLI's own short retries may be printed first.
    for found in times:
        if not now < found <= now + timedelta(minutes=1):
            return found
    return times[0] if times else None


def is_epoch(value: object) -> TypeGuard[float]:
    """Whether a CLI's field holds seconds since 1970, and not milliseconds, say."""
    return isinstance(value, int | float) and 0 < value < 1e11


def _leads(text: str) -> Iterator[tuple[str, str]]:
    """Yield each cue, and each preposition in its clause, with the text that follows."""
    for cue in _CUE.finditer(text):
        rest = text[cue.end() : cue.end() + _WINDOW]
        if not (cue[0] in ("again", "retry", "wait") and _STAMP.match(rest)):
            yield cue[0], rest
        clause = _CLAUSE.match(rest)
        for word in _PREPOSITION.finditer(clause[0] if clause else ""):
            yield word[0], rest[word.end() :]


def _epoch(text: str) -> datetime | None:
    found = _EPOCH.match(text)
    return datetime.fromtimestamp(int(found[1]), UTC) if found else None


def _after(cue: str, text: str, now: datetime) -> datetime | None:
    """Read a duration."""
    timer = _TIMER.match(text)
    if cue == "in" and timer:
        return now + timedelta(hours=int(timer[1]), minutes=int(timer[2]), seconds=int(timer[3]))
    seconds, end = 0.0, 0
    while span := _SPAN.match(text, end):
        amount = float(span[1].replace(",", "")) if span[1] else _AMOUNTS[span[2]]
        seconds += amount * (_SECONDS.get(span[3][:3]) or _SECONDS[span[3][0]])
        end = span.end()
    if end:
        return now + timedelta(seconds=seconds)
    # Headers and JSON fields keep the unit in their name: Retry-After, resets_in_seconds, retryDelayMs.
    count = _COUNT.match(text)
    if count and re.search(r"retry.?(?:after|delay)|seconds", cue):
        return now + timedelta(seconds=int(count[1]) / (1000 if cue.endswith("ms") else 1))
    return None


def _moment(text: str, now: datetime, zone: tzinfo) -> datetime | None:
    """Read a date, a clock time or both, with their zone."""
    parts: dict[str, str] = {}
    while found := _leading_part(text):
        new = {name: value for name, value in found.groupdict().items() if value}
        if new.keys() & parts.keys():
            break
        parts |= new
        zone, text = _zone(text[found.end() :], now, zone)
    if not parts:
        return None
    today = now.astimezone(zone).date()
    days = _days(parts, today)
    if not days:
        return None
    if "hour" not in parts:
        return datetime.combine(max(days[0], today + timedelta(1)), time(), zone).astimezone(UTC)
    moments = []
    for day in days:
        local = datetime.combine(day, time(), zone) + _clock(parts)
        first = local.astimezone(UTC)
        # When the clocks go back, an hour comes twice.
        moments += [first, max(first, local.replace(fold=1).astimezone(UTC))]
    return next((moment for moment in moments if moment > now - _JUST_PASSED), moments[-1])


def _leading_part(text: str) -> re.Match[str] | None:
    for part in _PARTS:
        if found := part.match(text):
            return found
    return None


def _days(parts: dict[str, str], today: date) -> list[date]:
    """List the days that the parts can mean, earliest first."""
    if "month" in parts:
        month = _MONTHS.index(parts["month"]) + 1 if parts["month"] in _MONTHS else int(parts["month"])
        day = int(parts["day"])
        if month > 12:
            month, day = day, month
        if "year" in parts:
            year = int(parts["year"])
            return [date(year + 2000 if year < 100 else year, month, day)]
        oldest = today - _STALE
        is_next_year = (month, day) < (oldest.month, oldest.day)
        return [date(oldest.year + 1 if is_next_year else oldest.year, month, day)]
    if "day" in parts:
        offsets = [n for n in range(62) if (today + timedelta(n)).day == int(parts["day"])][:1]
    elif "weekday" in parts:
        ahead = (_WEEKDAYS.index(parts["weekday"]) - today.weekday()) % 7
        offsets = [ahead or 7] if "next" in parts else [ahead, ahead + 7]
    elif parts.get("relative") == "tomorrow":
        offsets = [1]
    elif parts.get("relative") == "today":
        offsets = [1 if parts.get("hour") == "midnight" else 0]
    else:
        offsets = [-1, 0, 1]  # Yesterday's 23:59 may have only just passed.
    return [today + timedelta(offset) for offset in offsets]


def _clock(parts: dict[str, str]) -> timedelta:
    """Return the clock time as a distance from midnight, which has room for 24:00."""
    hour = int({"noon": "12", "midday": "12", "midnight": "0"}.get(parts["hour"], parts["hour"]))
    minute, second = int(parts.get("minute", 0)), int(parts.get("second", 0))
    if hour > 24 or minute > 59 or second > 60:
        raise ValueError("not a clock time")
    if "half" in parts and hour <= 12:
        hour = hour % 12 + (12 if parts["half"] == "p" else 0)
    return timedelta(hours=hour, minutes=minute, seconds=second)


def _zone(text: str, now: datetime, default: tzinfo) -> tuple[tzinfo, str]:
    """Split a leading zone off the text."""
    if found := _OFFSET.match(text):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(-offset if found[1] == "-" else offset), text[found.end() :]
    if found := _ZONE_NAME.match(text):
        name, rest = found[1], text[found.end() :]
        # IST, CST and others have several meanings; the CLI's own comes first.
        if name == (now.astimezone(default).tzname() or "").lower():
            return timezone(now.astimezone(default).utcoffset() or timedelta()), rest
        for hours, names in _ABBREVIATIONS.items():
            if name in names.split():
                return timezone(timedelta(hours=hours)), rest
        if key := _zone_keys().get(name):
            return ZoneInfo(key), rest
    return default, text


@cache
def _zone_keys() -> dict[str, str]:
    keys = {key.lower(): key for key in available_timezones()}
    return keys | {alias: key for key, aliases in _ALIASES.items() for alias in aliases}
