"""Does an issue say how to tell that it is done?

Stated criteria settle it. Otherwise the sentences that name something checkable must outnumber those that only wish.
"""

import re

from . import authored
from .authored import Authored, Sentence, words

STATED, IMPLIED, AMBIGUOUS, MISSING = "stated", "implied", "ambiguous", "missing"
CHECKABLE, NEUTRAL, WISHFUL = 1, 0, -1  # The weight of a sentence.

_CRITERIA_HEADING = re.compile(
    r"(?i)accept[ae]|crit[eéè]ri|akzeptanz|definition of done|done when|验收|完了条件|requirements$|^(ac|dod)$"
)
_EXPECTED_HEADING = re.compile(r"(?i)expect|wanted|desired")
_DEFECT_HEADING = re.compile(r"(?i)reproduc|replicat|actual|(current|observed) (behavio|result)|what happen")
_MOTIVE_HEADING = re.compile(r"(?i)use case|motivation|why|benefit|so that")  # A wish under it is not counted.
_SCENARIO = re.compile(r"(?is)\bgiven\b.{3,300}?\bwhen\b.{3,300}?\bthen\b")
_WISH = re.compile(
    r"""(?ix)\b( better | improv\w+ | enhanc\w+ | nice(r|ly)? | prett(y|ier) | beautiful | ugly | great | good
    | clean(er|ing|ups?|\ (\w+\ )?up) | tid(y|ier) | neat\w* | messy? | polish\w* | refactor\w* | restructur\w+
    | overhaul\w* | re(think|visit|work|vamp|design)\w* | optimi[sz]\w+ | faster | slow | easier | simpler | robust
    | friendly | intuitive | quality | proper | suitable | sensible | maintainable | feels? | somehow | some\ kind
    | a\ (bit|lot|little) | stuff | things | maybe | perhaps | might | seems? | someday | ideas? | thoughts? | think
    | consider | investigate | explor\w+ | research | discuss\w* | look\ (into|at) | not\ sure | works?\ (well|fine)
    | modern\w* | easy | be\ (fast|quick|simple|secure|stable|more\ \w+) | properly | anything
    | (be\ \w+ble|should\ work)(?=\W*$) )\b"""
)
_LITERAL = re.compile(
    r"""(?x) `[^`]+` | "[^"]+" | “[^”]+” | (?<![\w-])--[a-z] | \w\(\) | [a-z]_[a-z] | [\w ]\.[a-z]{2,4}\b | \ /\w
    | (?<![\w\#.])\d+ | \b(?:CSV|JSON|PDF|XML|YAML|HTML|README)\b"""
)
_RESULT = re.compile(
    r"""(?ix)\b( should | must | shall | expect\w* | instead | rather\ than | whereas | no\ longer | wrong
    | crash\w* | fails? | throws? | raises? | returns? | gives? | shows? | prints? | exits? | hangs? | missing | empty
    | typo | misspel\w+ | disappears?
    | cannot | can['’]t | (does|do|is|are|was|will|did)(\ not|n['’]t)\ (?!work|function)\w+\ \w+
    | incorrect\w* | shouldn['’]t | (when(ever)?|after)\ (i|you|we|a|the)\ [^,]{3,120},\ (it|the|there|nothing)
    )\b"""
)
_INSTRUCTION = re.compile(
    r"""(?ix)(^\W*|[,:;]\ |\b(please|to|should|must|and|can\ we|could\ we|let['’]s)\ )
    ( add | remove | delete | drop | rename | replace | move | change | set | bump | upgrade | update | pin | introduce
    | create | implement | write | show | hide | display | return | print | log | export | download | allow | accept
    | reject | support | use | switch | convert | sort | validate | disable | enable | document | send | store | retry
    | expose | limit | raise | migrate | extract | split | correct )(\ \S+){2}"""
)
_DEMAND = re.compile(r"(?i)\b(should|must|instead|expect\w*|under|below|at (most|least)|within)\b")
_FILLER = {"the", "a", "an", "to", "of", "for", "in", "on", "and", "is", "this", "see", "my", "by", "please", "thanks"}


def judge(title: str, body: str) -> str:
    written = authored.read(body)
    if _states_criteria(written.sentences):
        return STATED
    if _lists_results(written.sentences):
        return IMPLIED
    if _only_repeats_title(title, written):
        return MISSING
    weights = _weights(written)
    if CHECKABLE in weights and sum(weights) + _weight(title) > 0:
        return IMPLIED
    if _left_criteria_blank(written) and all(weight == NEUTRAL for weight in weights):
        return MISSING
    return AMBIGUOUS


def _under(heading: re.Pattern[str], sentences: list[Sentence]) -> list[str]:
    return [each.text for each in sentences if heading.search(each.heading)]


def _states_criteria(sentences: list[Sentence]) -> bool:
    """Whether there is a section of criteria, or a given-when-then scenario."""
    whole_text = " ".join(each.text for each in sentences)
    return _mostly_concrete(_under(_CRITERIA_HEADING, sentences)) or bool(_SCENARIO.search(whole_text))


def _lists_results(sentences: list[Sentence]) -> bool:
    """Whether there is a checklist, or a section on what is expected."""
    checklist = [each.text for each in sentences if each.is_checkbox]
    return _mostly_concrete(checklist) or _mostly_concrete(_under(_EXPECTED_HEADING, sentences))


def _only_repeats_title(title: str, written: Authored) -> bool:
    texts = [each.text for each in written.sentences]
    new_words = {word for text in texts for word in words(text)} - set(words(title)) - _FILLER
    has_new_literal = any(_LITERAL.search(text) and text not in title for text in texts)
    return len(new_words) < 3 and not has_new_literal and not written.has_code


def _left_criteria_blank(written: Authored) -> bool:
    has_heading = any(map(_CRITERIA_HEADING.search, written.headings))
    return has_heading and not _under(_CRITERIA_HEADING, written.sentences)


def _weights(written: Authored) -> list[int]:
    """The weight of each sentence. Code and an account of a defect each count as one more that is checkable."""
    weights = [_weight(each.text) for each in written.sentences if not _MOTIVE_HEADING.match(each.heading)]
    if written.has_code:
        weights.append(CHECKABLE)
    if _mostly_concrete(_under(_DEFECT_HEADING, written.sentences)):
        weights.append(CHECKABLE)
    return weights


def _mostly_concrete(texts: list[str]) -> bool:
    """Whether the sentences that say something outnumber the wishes."""
    others = [text for text in texts if _weight(text) != WISHFUL]
    wish_count = len(texts) - len(others)
    return sum(map(_is_long_enough, others)) > wish_count


def _is_long_enough(sentence: str) -> bool:
    """About two words are enough. They are counted in both ways, to allow for numbers and scripts without spaces."""
    return len(sentence.split()) + len(words(sentence)) > 3


def _weight(sentence: str) -> int:
    has_literal = bool(_LITERAL.search(sentence))
    unquoted = re.sub(r'`[^`]*`|"[^"]*"', "", sentence)
    if _WISH.search(unquoted):
        if not has_literal:
            return WISHFUL
        return CHECKABLE if _DEMAND.search(sentence) else NEUTRAL
    if re.match(r"(?i)see\b", sentence):  # It only points elsewhere.
        return NEUTRAL
    without_digits = re.sub(r"\d", "", sentence)
    if sentence.endswith("?") and not _LITERAL.search(without_digits):
        # "How should this work?" is an open question, whereas "Can we add a flag?" is a request.
        is_open_question = re.match(r"(?i)(how|what|which|is|are|should)\b", sentence)
        return WISHFUL if is_open_question else NEUTRAL
    if has_literal or _RESULT.search(sentence) or _INSTRUCTION.search(sentence):
        return CHECKABLE
    return NEUTRAL
