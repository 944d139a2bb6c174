"""An issue or pull request as ghb has checked it. Its text is only what an agent may be given."""

from collections.abc import Mapping, Sequence
from enum import StrEnum

from ghb_core.base.typed import Typed
from ghb_core.model import labels as label_names
from ghb_core.model.choices import ChoiceLabel
from ghb_core.model.proof import Proof
from ghb_core.model.record import Outcome

IssueKey = tuple[str, int]  # A repository's name in lower case, and an issue's number.


class Role(StrEnum):
    """What a piece of text is to an agent."""

    INSTRUCTION = "instruction"
    CONTEXT = "context"  # ghb posted it.
    UNTRUSTED = "untrusted"


class PostKind(StrEnum):
    DESCRIPTION = "description"
    PULL_DESCRIPTION = "pull request description"
    COMMENT = "comment"
    REVIEW = "review"
    INLINE = "inline"  # A comment in a review thread.


class Post(Typed):
    kind: PostKind
    role: Role
    id: int
    url: str
    author: str
    at: str
    text: str
    state: str = ""  # The verdict of a review, or of the one that a comment is part of, as GitHub names it.
    # The rest are for a comment in a review thread.
    root: int | None = None  # The id of the thread's first comment.
    resolved: bool = False
    path: str = ""
    line: int | None = None  # None if it is about the whole file.
    outdated: bool = False  # The file has changed there, so `line` is where the code used to be.
    hunk: str = ""  # The part of the diff that it was written on.


class Withheld(StrEnum):
    """Why an agent does not get a post, or a part of one."""

    UNTRUSTED = "untrusted"
    MINIMIZED = "minimized"
    RESOLVED = "resolved"
    HIDDEN_TEXT = "hidden-text"


class Notice(StrEnum):
    """The comments of ghb's that end no round."""

    LIMIT = "limit"
    ALL_LIMITED = "all-limited"
    ATTACHED = "attached"


class HiddenLine(Typed):
    """What ghb writes, unseen, into the second line of each of its posts. Every host can read it there."""

    run: str | None = None
    outcome: Outcome | None = None  # Only a summary has one.
    round: int | None = None
    note: Notice | None = None
    handled: Sequence[str] = ()  # The ids of the causes that this run dealt with.
    commands: Sequence[str] = ()  # The ids of the commands that this run answered.
    findings: Sequence[str] = ()  # The keys of the findings that this summary showed the owner.
    proof: Proof | None = None  # What was true of the branch's head when this was posted.
    follow_up: int | None = None  # The pull request that this run followed up.
    answers: str | None = None  # The key of the drain's request.
    seen: str | None = None  # The time of the latest post that the agent had.
    branch: str | None = None  # The branch with the run's work, or "" if it pushed none. Release 0.1.0 named none.
    text: str | None = None  # In a pull request, the digest of the description as ghb wrote it.
    described: bool | None = None  # In a pull request, whether the agent wrote that text as a description.


class Mark(HiddenLine):
    """A hidden line that was found, with the place of its post."""

    id: int
    url: str
    kind: PostKind
    root: int | None = None


class UnnamedRun(Typed):
    """An earlier run on an issue that did not say which branch it pushed."""

    account: str  # The login that it ran under.
    began: str = ""  # Empty if only its comment shows it.
    ended: str | None = None  # When its round got an outcome label.

    def spans(self, time: str) -> bool:
        return self.began <= time and (self.ended is None or time <= self.ended)


class Fork(Typed):
    repo: str | None  # None if it was deleted.
    default_branch: str | None
    trusted: bool
    writable: bool


class PullState(StrEnum):
    OPEN = "OPEN"
    CLOSED = "CLOSED"
    MERGED = "MERGED"


class Pull(Typed):
    number: int
    url: str
    id: str = ""
    state: PullState = PullState.OPEN
    draft: bool = False
    head: str = ""
    commit: str = ""
    base: str = ""
    accepted: bool = False  # A trusted person or ghb opened it.
    author: str = ""
    marked: bool = False  # ghb or a home-made script opened it.
    by_ghb: bool = False
    unedited: bool = False  # Its description is still the one that ghb wrote.
    described: bool = False  # The agent wrote that text as a description. Otherwise a run's summary stands in.
    notes_digest: str = ""  # Of ghb's notes in its description.
    fork: Fork | None = None
    closes: Sequence[int] = ()


class CauseKind(StrEnum):
    CI = "ci"
    CONFLICT = "conflict"
    REVIEW = "review"
    INLINE = "inline"


class Cause(Typed):
    """A reason for another run on one of ghb's pull requests. A summary's hidden line records its id once handled."""

    id: str
    kind: CauseKind
    url: str | None = None
    root: int | None = None
    # The rest are for a failed check.
    name: str = ""
    said: str = ""
    job: int | None = None


class Command(Typed):
    """A trusted person's post that begins with `/ghb`."""

    id: str
    node_id: str
    kind: PostKind
    number: int  # The issue or pull request that it was written on.
    root: int | None = None
    author: str = ""
    at: str = ""
    changed_at: str = ""
    provider: str | None = None  # The one that it names.
    is_answered: bool = False  # A hidden line records its id.
    is_open: bool = False  # It is still to start a run.


class Standing(Typed):
    """What decides whether an item may run: its labels, and every doubt about whose word it is."""

    closed: bool = False
    labels: Sequence[str] = ()
    round: int = 0  # How many outcome labels have been added so far.
    text_doubt: str | None = None  # Why its title and description are not a trusted person's word.
    is_adopted: bool = False  # It may run in spite of that doubt, with its text as data.
    edited_at: str | None = None  # When its title or description last changed.
    commands: Sequence[Command] = ()  # Those that no summary has answered, oldest first.
    opt_in_doubts: Mapping[str, str | None] = {}  # Each opt-in label that it has, with None if there is no doubt.
    removal_doubts: Mapping[str, str] = {}  # Each status label that an untrusted person removed.
    choice_labels: Sequence[ChoiceLabel] = ()  # Its `model:` and `effort:` labels.
    is_lagging: bool = False  # GitHub shows an opt-in label, but not yet who applied it.

    def is_opted_in_by(self, label: str) -> bool:
        """Whether it has this opt-in label on a trusted person's word."""
        return label in self.opt_in_doubts and self.opt_in_doubts[label] is None

    def open_commands(self) -> list[Command]:
        return [command for command in self.commands if command.is_open]

    def commanded_provider(self) -> str | None:
        return next((command.provider for command in reversed(self.open_commands()) if command.provider), None)

    def opt_ins(self) -> list[str]:
        """The opt-in labels that count. A command stands in for one that the claim is still to add."""
        if provider := self.commanded_provider():
            return [provider]
        valid = [name for name in self.labels if self.is_opted_in_by(name)]
        return [label_names.AUTO] if self.open_commands() and not valid else valid

    def has_doubts(self) -> bool:
        return bool(self.text_doubt or self.removal_doubts or any(self.opt_in_doubts.values()))

    def has_outcome(self) -> bool:
        return any(name in self.labels for name in label_names.OUTCOMES)


class Item(Standing):
    repo: str = ""
    number: int = 0
    kind: str = "issue"  # Or "pr".
    url: str = ""
    title: str = ""
    description: Post | None = None
    posts: Sequence[Post] = ()  # From the item and from its pull request, oldest first.
    withheld: Mapping[str, int] = {}  # How many posts each `Withheld` reason applies to.
    # What an issue's pull request says now. Each is None if it may be a stranger's.
    pull_title: str | None = None
    pull_description: Post | None = None
    marks: Sequence[Mark] = ()  # The hidden lines of all that ghb posted on either.
    notes: Sequence[Mark] = ()  # Only those of ghb's comments on the item itself.
    overflow: str | None = None  # Says which list was too long to read.

    # Its repository, and its branches there.
    repo_url: str = ""
    archived: bool = False
    private: bool = False
    missing_labels: Sequence[str] = ()  # Those of ghb's labels that the repository lacks.
    default_branch: str | None = None  # None in an empty repository.
    heads: Mapping[str, str] = {}  # The commits of the default branch and of the item's own branches.
    unnamed_runs: Sequence[UnnamedRun] = ()
    pulls: Sequence[Pull] = ()
    pull: Pull | None = None  # The one that a run continues.
    key: int = 0  # The number of its lease. An issue and its pull request share one.

    # What the claim decided for this run.
    causes: Sequence[Cause] = ()
    is_follow_up: bool = False
    limited_in_round: int | None = None  # From its lease: the round in which every provider was limited.
    lifted: Sequence[str] = ()  # Outcome labels that this run removes.
    phases: Sequence[IssueKey] = ()
    phases_speak_of_ci: bool = False
    left_out: Sequence[IssueKey] = ()
    why_left_out: Mapping[str, str] = {}  # Under each one's OWNER/NAME#NUMBER.

    @property
    def name(self) -> str:
        return f"{self.repo}#{self.number}"

    @property
    def is_issue(self) -> bool:
        return self.kind == "issue"

    @property
    def own_pull(self) -> Pull | None:
        """The pull request that ghb opened for this issue."""
        return self.pull if self.is_issue and self.pull and self.pull.by_ghb else None

    @property
    def trusted_title(self) -> str:
        """The title, or "" if it may be a stranger's."""
        return "" if self.text_doubt else self.title

    def named_branches(self) -> list[str]:
        """The branches that ghb's own comments say it pushed, the latest first."""
        return [note.branch for note in reversed(self.notes) if note.branch]

    def last_summary(self) -> Mark | None:
        return next((note for note in reversed(self.notes) if note.outcome), None)

    def last_proof(self) -> Proof | None:
        """The latest that ghb has posted for the branch of the open pull request, on the item or on that."""
        branch = self.pull.head if self.pull else None
        marks = [mark for mark in self.marks if mark.proof and branch in (None, mark.branch)]
        return max(marks, key=lambda mark: mark.id).proof if marks else None

    def all_posts(self) -> list[Post]:
        """The description, then the rest."""
        return [self.description, *self.posts] if self.description else list(self.posts)

    def instructions(self) -> list[Post]:
        return [post for post in self.all_posts() if post.role == Role.INSTRUCTION]

    def instructions_beyond(self, earlier: "Item") -> list[Post]:
        """Those that were written or edited since an earlier read."""
        seen = {(post.id, post.text) for post in earlier.instructions()}
        return [post for post in self.instructions() if (post.id, post.text) not in seen]

    def open_notice(self, kind: Notice) -> Mark | None:
        """ghb's notice of this kind since its last summary. A repeat edits it instead of adding another."""
        for note in reversed(self.notes):
            if note.note == kind:
                return note
            if note.outcome:
                break
        return None

    def is_parked_for_limits(self) -> bool:
        """Whether ghb parked it because every provider was limited. Any later park waits for a person."""
        notice = self.open_notice(Notice.ALL_LIMITED)
        is_latest = self.round - 1 in (notice.round if notice else None, self.limited_in_round)
        return is_latest and label_names.NEED_ATTENTION in self.labels
