"""The handle on a home."""

import dataclasses
import datetime
import json
import os
import types
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar, cast, get_args, get_origin

from stillhouse import _native, results
from stillhouse._host import Host, Progress
from stillhouse.errors import InvalidError

T = TypeVar("T")
StrPath = str | os.PathLike[str]
Day = str | datetime.date
Class = Literal["noise", "uncategorized", "constitutional"]


def _build(kind: Any, value: Any) -> Any:
    """`value`, which is JSON, as the type `kind`."""
    if get_origin(kind) is list:
        return [_build(get_args(kind)[0], item) for item in value or []]
    if value is not None and get_origin(kind) is types.UnionType:
        return _build(get_args(kind)[0], value)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(
            **{
                field.name: _build(field.type, value.get(field.name.rstrip("_")))
                for field in dataclasses.fields(kind)
            }
        )
    return value


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{type(value).__name__} is not a JSON type")


def _several(values: object) -> list[object]:
    """One string stands for itself, and not for its characters."""
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _call(kind: type[T], folder: StrPath, method: str, host: Host, /, **arguments: object) -> T:
    try:
        given = json.dumps(arguments, default=_plain, allow_nan=False)
    except (TypeError, ValueError) as cause:
        raise InvalidError(f"an argument of `{method}` cannot be stored as JSON: {cause}") from cause
    return cast(T, _build(kind, json.loads(_native.call(folder, method, given, host))))


class Home:
    """An agent's home. It holds the store only during a call, and the GIL hardly at all.

    Ctrl-C stops a call and keeps the work that it has finished. An id can be given by
    its first digits. Notices and warnings go to the logger `stillhouse`.
    """

    def __init__(
        self, path: StrPath, *, threads: int | None = None, on_progress: Progress | None = None
    ) -> None:
        self._host = Host(on_progress)
        self._threads = threads
        self.path = Path(_call(str, path, "path", self._host, threads=threads))

    def __repr__(self) -> str:
        return f"Home({str(self.path)!r})"

    def _call(self, kind: type[T], method: str, /, **arguments: object) -> T:
        return _call(kind, self.path, method, self._host, threads=self._threads, **arguments)

    def record(self, type: str, data: Mapping[str, Any] | str) -> str:
        """Appends an episode to today's log, and gives its id. It does not wait for the store."""
        return self._call(str, "record", type=type, data=data)

    def ingest(
        self, paths: StrPath | Iterable[StrPath] = (), *, format: str | None = None, at: Day | None = None
    ) -> results.Ingested:
        """Takes in logs and transcripts; by default the home's logs and sources."""
        return self._call(results.Ingested, "ingest", paths=_several(paths), format=format, at=at)

    def distill(
        self,
        *,
        days: int | None = None,
        since: Day | None = None,
        until: Day | None = None,
        dry_run: bool = False,
        ray: str | None = None,
        ray_workers: int | None = None,
    ) -> results.Distilled:
        """Ingests, runs the graph and proposes knowledge. `ray` is "local" or a cluster's address."""
        return self._call(
            results.Distilled,
            "distill",
            days=days,
            since=since,
            until=until,
            dry_run=dry_run,
            ray=ray,
            ray_workers=ray_workers,
        )

    def draft(
        self, kind: Literal["skills", "rules", "identity", "amendment"], *, dry_run: bool = False
    ) -> results.Drafted:
        """Proposes a layer from what has been approved."""
        return self._call(results.Drafted, "draft", kind=kind, dry_run=dry_run)

    def learn(self, *, unless_running: bool = False) -> results.Learned:
        """Ingests, distills and drafts what is due. `unless_running` raises `BusyError` beside another such call."""
        return self._call(results.Learned, "learn", unless_running=unless_running)

    def add_rule(self, text: str, *, from_: str | Iterable[str] = ()) -> list[str]:
        """Proposes a rule in your words, linked to the episodes that `from_` names."""
        return self._call(list[str], "add_rule", text=text, sources=_several(from_))

    def audit(self, file: StrPath | None = None) -> results.Audit:
        """Whether each line of `file`, or of all the layers and instruction files, has worked."""
        return self._call(results.Audit, "audit", file=file)

    def reword(self, rule: str, text: str) -> list[str]:
        """Proposes `text` in the place of the rule at `FILE:LINE`."""
        return self._call(list[str], "reword", rule=rule, text=text)

    def merge(self, rules: Iterable[str], *, text: str | None = None) -> list[str]:
        """Proposes to keep the first of `rules`, as it is or as `text`, and to retire the others."""
        return self._call(list[str], "merge", rules=_several(rules), text=text)

    def chat_consent(self) -> results.Consent | None:
        """Where the settings have requests for a chat model go; `None` without a chat model."""
        found = self._call(object, "chat_consent")
        return None if found is None else cast(results.Consent, _build(results.Consent, found))

    def consent(self, shown: results.Consent) -> results.Consent:
        """Lets this home use the program or the address in `shown`. Call it only for a person who has seen that."""
        return self._call(results.Consent, "consent", to=shown.to, sends=shown.sends)

    def withdraw_consent(self) -> None:
        """Takes back this home's consent, if it has one."""
        self._call(object, "withdraw_consent")

    def requests(self) -> list[str]:
        """The paths of the requests that wait for a reply, where the chat model answers files."""
        return self._call(list[str], "requests")

    def status(self) -> results.Status:
        """What the home holds, and what waits for a decision."""
        return self._call(results.Status, "status")

    def review(self, proposal: str) -> results.Review:
        """What a proposal would change, with its evidence."""
        return self._call(results.Review, "review", proposal=proposal)

    def approve(
        self,
        proposal: str,
        *,
        reason: str | None = None,
        leave_out: str | Iterable[str] = (),
        edits: Mapping[str, str] | None = None,
        rule: str | None = None,
        key: StrPath | None = None,
    ) -> results.Decided:
        """Writes a proposal's files, as a script's decision.

        `leave_out` names patterns and `FILE:LINE`s, as `--except` does. `edits` has your own text, by path.
        `rule` is your own wording of a proposed rule. `key` is the SSH key to sign with; where the home has a list of
        approvers, the result is `pending` until enough have signed.
        """
        return self._call(
            results.Decided,
            "approve",
            proposal=proposal,
            reason=reason,
            leave_out=_several(leave_out),
            edits=edits or {},
            rule=rule,
            key=key,
        )

    def reject(
        self, proposal: str, *, reason: str | None = None, key: StrPath | None = None
    ) -> results.Decided:
        """Turns a proposal down until its evidence has grown."""
        return self._call(results.Decided, "reject", proposal=proposal, reason=reason, key=key)

    def share(
        self, proposals: str | Iterable[str] = (), *, quotations: bool | None = None, dry_run: bool = False
    ) -> results.Published:
        """Writes the `provenance` folder to commit. `quotations` says, from now on, whether yours go into it."""
        return self._call(
            results.Published, "share", proposals=_several(proposals), quotations=quotations, dry_run=dry_run
        )

    def check(self, base: str | None = None) -> results.Checked:
        """Whether the layers and exports are what enough people approved. `base` is a trusted git revision."""
        return self._call(results.Checked, "check", base=base)

    def decisions(self) -> list[results.Decided]:
        """Every decision, oldest first."""
        return self._call(list[results.Decided], "decisions")

    def revert(self, decision: str) -> list[str]:
        """Proposes to undo an approval, or reopens a rejected proposal."""
        return self._call(list[str], "revert", decision=decision)

    def retire(self, file: str) -> list[str]:
        """Proposes to move a layer file into an archive, or as `FILE:LINE` to take out one rule."""
        return self._call(list[str], "retire", file=file)

    def episodes(
        self,
        *,
        run: str | None = None,
        class_: Class | None = None,
        since: Day | None = None,
        until: Day | None = None,
    ) -> list[results.EpisodeRow]:
        """The stored episodes with their verdicts, in order of time."""
        return self._call(
            list[results.EpisodeRow], "episodes", run=run, class_=class_, since=since, until=until
        )

    def search(
        self,
        text: str,
        *,
        kind: Literal["episode", "pattern", "line"] | None = None,
        class_: Class | None = None,
        since: Day | None = None,
        until: Day | None = None,
        limit: int = 10,
        speaker: Literal["operator", "own", "external"] | None = None,
    ) -> list[results.Hit]:
        """What is close to `text` in meaning or in words, best first."""
        return self._call(
            list[results.Hit],
            "search",
            text=text,
            kind=kind,
            class_=class_,
            since=since,
            until=until,
            limit=limit,
            speaker=speaker,
        )

    def trace(self, reference: str) -> results.Trace:
        """The episodes behind an id, a file or `FILE:LINE`."""
        return self._call(results.Trace, "trace", reference=reference)

    def impact(self, reference: str) -> results.Impact:
        """The patterns, files and lines that rest on an episode, a pattern or a line."""
        return self._call(results.Impact, "impact", reference=reference)

    def blame(self, file: str) -> results.Blame:
        """Who wrote and approved each line of a layer file."""
        return self._call(results.Blame, "blame", file=file)

    def why(self, episode: str) -> results.Why:
        """An episode's class, and what became of each of its sentences."""
        return self._call(results.Why, "why", episode=episode)

    def replay(
        self,
        run: str | None = None,
        *,
        until: Day | None = None,
        recompute: bool = False,
        strict: bool = False,
    ) -> results.Replay:
        """Computes a run again from its recordings, and compares the roots.

        The outputs of a stage that has changed since are taken from the record; `strict` then gives no match.
        """
        return self._call(results.Replay, "replay", run=run, until=until, recompute=recompute, strict=strict)

    def reprocess(
        self,
        *,
        set: str | Iterable[str] = (),
        constitution: StrPath | None = None,
        without: str | Iterable[str] = (),
        fresh: bool = False,
        ray: str | None = None,
        ray_workers: int | None = None,
    ) -> results.Reprocessed:
        """Runs the history again under other terms, such as `set="dedup.threshold=0.7"`, and proposes the result."""
        return self._call(
            results.Reprocessed,
            "reprocess",
            set=_several(set),
            constitution=constitution,
            without=_several(without),
            fresh=fresh,
            ray=ray,
            ray_workers=ray_workers,
        )

    def diff(self, before: str, after: str | None = None) -> results.Diff:
        """What differs between two runs; `after` is by default the latest."""
        return self._call(results.Diff, "diff", before=before, after=after)

    def forget(
        self,
        episodes: str | Iterable[str] = (),
        *,
        purge: bool = False,
        text: str | Iterable[str] = (),
        keep_twins: bool = False,
    ) -> list[str]:
        """Proposes to leave episodes out from now on, and with `purge` to erase their text.

        `text` names every episode that has it. A purge takes twins in, unless `keep_twins`.
        """
        return self._call(
            list[str],
            "forget",
            episodes=_several(episodes),
            texts=_several(text),
            purge=purge,
            keep_twins=keep_twins,
        )

    def verify(self, head: str | None = None) -> results.Verified:
        """Checks the whole store, and that it passes through an earlier `head`. Raises `DamagedError`."""
        return self._call(results.Verified, "verify", head=head)

    def repair(self) -> results.Repaired:
        """Rebuilds a damaged store, keeping a copy of it."""
        return self._call(results.Repaired, "repair")

    def backup(self, archive: StrPath) -> results.Archived:
        """Writes one checked archive of the home."""
        return self._call(results.Archived, "backup", archive=archive)

    def prompt(self) -> str:
        """The agent's system prompt. Knowledge is never in it."""
        return self._call(str, "prompt")

    def export(
        self, targets: StrPath | Iterable[StrPath] = (), *, overwrite: bool = False
    ) -> results.Exported:
        """Writes the layers into Markdown files such as AGENTS.md, and as skills into folders."""
        return self._call(results.Exported, "export", targets=_several(targets), overwrite=overwrite)

    def refresh_exports(self) -> results.Exported:
        """Exports again to every place that has been exported to, or else to the usual ones."""
        return self._call(results.Exported, "refresh_exports")


def open(path: StrPath = ".", *, threads: int | None = None, on_progress: Progress | None = None) -> Home:
    """The home in `path`. `on_progress` is called with a task, the units done and the units in all."""
    return Home(path, threads=threads, on_progress=on_progress)


def init(
    path: StrPath = ".",
    *,
    template: str | None = None,
    sources: StrPath | Iterable[StrPath] = (),
    chat: Literal["claude", "codex", "gemini", "files"] | None = None,
    multilingual: bool = False,
    find: bool = False,
    personal: bool = False,
) -> Home:
    """Creates what `path` lacks to be a home, and opens it. `chat` chooses a model, and consents to it.

    With `find`, the home reads the conversations that the user's coding agents have kept of its project.
    A `personal` home reads those of all projects, and proposes what recurs in two or more.
    """
    options = {"template": template, "chat": chat, "multilingual": multilingual, "find": find}
    _call(object, path, "init", Host(), sources=_several(sources), personal=personal, **options)
    return Home(path)


def restore(archive: StrPath, path: StrPath) -> Home:
    """Unpacks a backup into a new or empty folder, and opens it."""
    _call(object, path, "restore", Host(), archive=archive)
    return Home(path)
