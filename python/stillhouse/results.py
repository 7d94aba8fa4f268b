"""What calls return. The fields are those of the command's `--json`, and may grow in number.

A field whose name is a Python keyword ends in `_`. Ids are 64 hex digits, and days `YYYY-MM-DD`.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Skipped:
    """A line that was not taken in."""

    path: str
    line: int
    reason: str


@dataclass(frozen=True, kw_only=True)
class Ingested:
    """What an ingest found."""

    episodes: int
    added: int
    origins: dict[str, int]
    unknown_types: dict[str, int]
    skipped: list[Skipped]
    passed_over: list[str]
    superseded: int = 0


@dataclass(frozen=True, kw_only=True)
class ChatUsage:
    """What went to the chat model."""

    calls: int
    tokens: int
    dropped_claims: int


@dataclass(frozen=True, kw_only=True)
class Consent:
    """Where requests for a chat model go, and whether the user has to consent to that."""

    to: str
    sends: str
    needed: bool
    given: bool


@dataclass(frozen=True, kw_only=True)
class SetAside:
    """A lesson that no draft was made of."""

    text: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class DayTally:
    """One day of a run, in numbers."""

    date: str
    episodes: int
    classes: dict[str, int]
    new_patterns: int
    new_constitutional: int
    reinforced: int
    passages: int
    echoes: int
    merged: int
    founded: int
    conflicts: int
    unreadable: int
    withdrawn: int = 0


@dataclass(frozen=True, kw_only=True)
class PatternBrief:
    """A pattern; `id` is its key."""

    id: str
    text: str
    category: str
    support: int
    importance: float
    said: int | None = None


@dataclass(frozen=True, kw_only=True)
class Upgrade:
    """What is different about the first run after an upgrade."""

    before: str
    after: str
    stages: list[str]
    cause: str
    effect: str


@dataclass(frozen=True, kw_only=True)
class Distilled(Ingested):
    """What a distill did."""

    run: str
    root: str
    model_calls: int
    failures: list[str]
    chat: ChatUsage | None
    classes: dict[str, int]
    patterns: dict[str, int]
    days: list[DayTally]
    work: dict[str, int]
    proposals: list[str]
    best: list[PatternBrief]
    held_back: int
    upgrade: Upgrade | None = None
    requests: list[str] = field(default_factory=list)
    credential_purge: str | None = None


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """One side of a before-and-after table."""

    run: str | None
    classes: dict[str, int]
    patterns: dict[str, int]
    rows: int
    rows_by_category: dict[str, int]
    imported_rows: int
    importance: list[float] | None


@dataclass(frozen=True, kw_only=True)
class Reprocessed(Distilled):
    """A trial run. Nothing has changed until its proposal is approved."""

    left_out: int
    before: Comparison
    after: Comparison


@dataclass(frozen=True, kw_only=True)
class Drafted:
    """What a draft proposed."""

    proposals: list[str]
    waiting: int
    held_back: int
    note: str | None
    model_calls: int
    failures: list[str]
    chat: ChatUsage | None
    requests: list[str] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Decided:
    """A decision."""

    id: str
    proposal: str
    approved: bool
    amended: bool
    command: str
    title: str
    who: str
    time: str
    reason: str | None
    channel: str
    waited_seconds: int
    to_clean: list[str]
    self_declared: bool = True
    signers: list[str] = field(default_factory=list)
    signatures: int = 0
    needed: int = 0
    pending: bool = False


@dataclass(frozen=True, kw_only=True)
class Published:
    """What the `provenance` folder holds beyond the last commit."""

    written: list[str]
    removed: list[str]
    changes: list[str]
    remarks: list[str]
    quotations: list[str]
    proposals: list[str]
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class Problem:
    """A place that is not as enough people approved it."""

    path: str
    line: int
    reason: str


@dataclass(frozen=True, kw_only=True)
class Checked:
    """What a check found."""

    problems: list[Problem]
    warnings: list[str]
    head: str
    decisions: int
    files: int
    signed: bool


@dataclass(frozen=True, kw_only=True)
class Pending:
    """A proposal that waits for a decision."""

    id: str
    command: str
    title: str
    offered: str
    waiting_seconds: int
    stale: str | None
    signatures: int = 0
    needed: int = 0


@dataclass(frozen=True, kw_only=True)
class Status:
    """What a home holds."""

    home: str
    episodes: int
    first_day: str | None
    last_day: str | None
    days: int
    undistilled: int
    forgotten: int
    run: str | None
    root: str | None
    runs: list[str]
    classes: dict[str, int]
    patterns: dict[str, int]
    knowledge_rows: int | None
    layers: dict[str, int]
    prompt_tokens: int
    pending: list[Pending]
    edited_by_hand: list[str]
    requests: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Location:
    """Where an episode stands, or last stood."""

    path: str
    line: int
    source: str


@dataclass(frozen=True, kw_only=True)
class Source(Location):
    """An episode at the end of a trace."""

    id: str
    ts: str
    forgotten: bool
    quote: str
    origin: str
    link: str
    score: float
    context: str | None
    prompted_by: str | None
    step: int
    says: bool = False


@dataclass(frozen=True, kw_only=True)
class Step:
    """A line, a pattern or another record on the way."""

    depth: int
    kind: str
    name: str
    text: str
    author: str | None
    support: int | None
    decisions: list[str]
    said: int | None = None
    since: str | None = None


@dataclass(frozen=True, kw_only=True)
class Trace:
    """The way from something back to its episodes, which are best first."""

    steps: list[Step]
    episodes: list[Source]
    decisions: list[Decided]


@dataclass(frozen=True, kw_only=True)
class PatternChange:
    """A row of knowledge.json in a proposal."""

    id: str
    change: str
    text: str
    category: str
    support: int
    support_before: int
    importance: float
    conflicts: list[str]
    text_before: str | None = None
    said: int = 0
    said_before: int = 0
    group: str | None = None
    projects: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class DiffLine:
    """A line of a proposed file's diff."""

    change: str
    line: int | None
    text: str
    author: str | None
    support: int
    evidence: list[Source]
    conflicts: list[str]
    said: int = 0
    loosens: bool = False


@dataclass(frozen=True, kw_only=True)
class Nearest:
    """An existing file that resembles a proposed one."""

    path: str
    similarity: float


@dataclass(frozen=True, kw_only=True)
class FileChange:
    """A file in a proposal."""

    path: str
    change: str
    text: str | None
    lines: list[DiffLine]
    nearest: Nearest | None


@dataclass(frozen=True, kw_only=True)
class Forgotten(Location):
    """An episode that a proposal would forget."""

    id: str
    excerpt: str
    stays: bool = False


@dataclass(frozen=True, kw_only=True)
class OtherCopy:
    """A place that a purge leaves alone, although it has some of the text."""

    episode: str | None
    path: str
    line: int
    shares: str


@dataclass(frozen=True, kw_only=True)
class Weakened:
    """An approved line that loses evidence."""

    path: str
    line: int
    text: str
    before: int
    after: int
    said_before: int = 0
    said_after: int = 0


@dataclass(frozen=True, kw_only=True)
class Review:
    """A proposal, with all that is needed to judge it."""

    id: str
    title: str
    state: str
    stale: str | None
    patterns: list[PatternChange]
    files: list[FileChange]
    forgets: int
    episodes: list[Forgotten]
    restores: int
    purge: bool
    weakened: list[Weakened]
    prompt_tokens_before: int
    prompt_tokens_after: int
    warnings: list[str]
    asks_for_rule: bool = False
    copies: list[OtherCopy] = field(default_factory=list)
    statement: str | None = None
    signers: list[str] = field(default_factory=list)
    signatures: int = 0
    needed: int = 0


@dataclass(frozen=True, kw_only=True)
class EpisodeRow:
    """An episode in a list, with its verdict once it is distilled."""

    id: str
    ts: str
    class_: str | None
    reason: str | None
    score: float | None
    type: str
    excerpt: str


@dataclass(frozen=True, kw_only=True)
class Hit:
    """Something that a search found."""

    kind: str
    id: str | None
    text: str
    score: float
    class_: str | None
    date: str | None
    path: str | None
    line: int | None
    speaker: str | None = None


@dataclass(frozen=True, kw_only=True)
class RisenWord:
    """A word of a line, with the number of episodes that have it."""

    word: str
    first_used: str
    before: int
    after: int


@dataclass(frozen=True, kw_only=True)
class Uptake:
    """How often the agent's own episodes carried a line."""

    state: str
    since: str | None
    before: int
    episodes_before: int
    after: int
    episodes_after: int
    risen: list[RisenWord]


@dataclass(frozen=True, kw_only=True)
class LineUptake(Uptake):
    """The same, with the line."""

    path: str
    line: int
    text: str


@dataclass(frozen=True, kw_only=True)
class LayerLine:
    """A line of a layer that rests on something."""

    path: str
    line: int
    text: str
    patterns: list[str]


@dataclass(frozen=True, kw_only=True)
class Impact:
    """What rests on an episode, a pattern or a line."""

    patterns: list[str]
    details: list[PatternBrief]
    candidates: list[str]
    files: list[str]
    lines: list[LayerLine]
    uptake: list[LineUptake] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class BlamedLine:
    """A line of a layer file."""

    line: int
    text: str
    author: str
    decision: Decided | None
    support: int
    patterns: list[str]
    said: int = 0


@dataclass(frozen=True, kw_only=True)
class Blame:
    """Where the lines of a layer file come from."""

    path: str
    lines: list[BlamedLine]


@dataclass(frozen=True, kw_only=True)
class Neighbour:
    """A pattern or a candidate near a sentence."""

    id: str
    kind: str
    text: str
    support: int
    cosine: float
    note: str
    said: int | None = None


@dataclass(frozen=True, kw_only=True)
class Sentence:
    """What became of a sentence."""

    text: str
    kept: bool
    rule: str | None
    supports: Neighbour | None
    nearest: Neighbour | None


@dataclass(frozen=True, kw_only=True)
class Why(Location):
    """An episode's fate."""

    id: str
    ts: str
    class_: str | None
    reason: str
    score: float | None
    passages: list[Sentence]
    outdated: str | None = None


@dataclass(frozen=True, kw_only=True)
class Drift:
    """How fresh embeddings compare with the recorded ones."""

    compared: int
    changed: int
    lowest_cosine: float


@dataclass(frozen=True, kw_only=True)
class Replay:
    """What a replay found."""

    run: str
    root: str
    expected: str
    matches: bool
    model_calls: int
    days: int
    mismatch: str | None
    unchecked_stages: list[str]
    drift: Drift | None
    knowledge: list[PatternBrief] | None
    release: str = ""
    recomputed: list[str] = field(default_factory=list)
    from_record: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class RecipeChange:
    """A part of the recipe that differs between two runs."""

    name: str
    before: object
    after: object


@dataclass(frozen=True, kw_only=True)
class Reclassified:
    """An episode whose class differs between two runs."""

    id: str
    ts: str
    before: str
    after: str


@dataclass(frozen=True, kw_only=True)
class Regrouped:
    """Evidence that two runs group differently."""

    from_: list[PatternBrief]
    into: list[PatternBrief]


@dataclass(frozen=True, kw_only=True)
class Diff:
    """What differs between two runs."""

    before: str
    after: str
    same_root: bool
    recipe: list[RecipeChange]
    reclassified: list[Reclassified]
    episodes_added: int
    episodes_removed: int
    gained: list[PatternBrief]
    lost: list[PatternBrief]
    merged: list[Regrouped]
    split: list[Regrouped]
    refounded: list[Regrouped]
    weakened: list[Weakened]


@dataclass(frozen=True, kw_only=True)
class Verified:
    """What a sound store holds."""

    head: str
    records: int
    kinds: dict[str, int]
    edited_by_hand: list[str]


@dataclass(frozen=True, kw_only=True)
class Repaired:
    """What a repair did."""

    damage: str | None
    kept: str | None
    log_was_whole: bool
    root: str | None
    lost: list[str]


@dataclass(frozen=True, kw_only=True)
class Archived:
    """What a backup moved."""

    archive: str
    home: str
    files: int


@dataclass(frozen=True, kw_only=True)
class Exported:
    """What an export did."""

    written: list[str]
    unchanged: list[str]
    removed: list[str]
    warnings: list[str]
    rules: list[str]


@dataclass(frozen=True, kw_only=True)
class Quotation:
    """Words in which the operator asked for a rule."""

    id: str
    ts: str
    date: str
    path: str
    line: int
    quote: str
    link: str
    in_force: bool


@dataclass(frozen=True, kw_only=True)
class RuleLine:
    """A line that tells the agent something."""

    path: str
    line: int
    text: str


@dataclass(frozen=True, kw_only=True)
class RulePair:
    """Two lines that say the same, or the opposite."""

    first: RuleLine
    second: RuleLine


@dataclass(frozen=True, kw_only=True)
class AuditedRule(RuleLine):
    """A line in an audit. The counts are of conversations."""

    layer: str | None
    since: str | None
    dated_by: str | None
    before: int
    after: int
    conversations_before: int
    conversations_after: int
    before_per_100: float | None
    after_per_100: float | None
    quotations: list[Quotation]
    confirmed: bool
    tokens: int
    verdict: str
    uptake: Uptake | None


@dataclass(frozen=True, kw_only=True)
class AuditedSkill:
    """A skill as a whole."""

    path: str
    since: str | None
    tokens: int
    uptake: Uptake | None
    overlaps: list[str]


@dataclass(frozen=True, kw_only=True)
class Audit:
    """Whether the rules have worked. Those that are still being corrected come first."""

    rules: list[AuditedRule]
    conversations: int
    tokens: int
    duplicates: list[RulePair]
    contradictions: list[RulePair]
    skills: list[AuditedSkill]
    chat: ChatUsage | None
    requests: list[str]
    failures: list[str]


@dataclass(frozen=True, kw_only=True)
class Learned(Distilled):
    """What `learn` did. `proposals` has the drafts too, best first."""

    pending: list[Pending]
    waiting: int
    set_aside: list[SetAside]
    still_corrected: list[AuditedRule]
    outdated_exports: list[str]
