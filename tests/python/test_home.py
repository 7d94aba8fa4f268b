import dataclasses
import datetime
import json
import os
import pickle
import runpy
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import stillhouse


def as_json(result):
    """A result as the command prints it, which leaves out an empty `to_clean`."""

    def fields(pairs):
        return {name.rstrip("_"): value for name, value in pairs if (name, value) != ("to_clean", [])}

    if isinstance(result, list):
        return [as_json(item) for item in result]
    return dataclasses.asdict(result, dict_factory=fields)


def test_from_a_recorded_episode_to_a_traced_rule(tmp_path):
    home = stillhouse.init(tmp_path, template="blank")
    for said in ["Use pnpm here.", "This repo uses pnpm, not npm.", "stop using npm, we use pnpm"]:
        episode = home.record(type="note", data={"content": said, "origin": "operator"})
    run = home.distill()
    assert home.prompt().count("pnpm") == 0
    assert home.approve(run.proposals[0], reason="true").channel == "script"
    home.approve(home.draft("rules").proposals[0])

    assert "pnpm" in home.prompt()
    trace = home.trace(home.export().rules[0])
    assert episode in {source.id for source in trace.episodes}
    assert {source.path.split("/")[0] for source in trace.episodes} == {"logs"}


def test_a_shared_rule_is_signed_and_checked(tmp_path):
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-N", "", "-t", "ed25519", "-f", key], check=True)
    home = stillhouse.init(tmp_path, template="blank")
    (tmp_path / "approvers").write_text(f"lead@example.org {key.with_suffix('.pub').read_text()}")
    [rule] = home.add_rule("Sweep the floor.")
    assert home.share(quotations=False).proposals == [rule]
    with pytest.raises(stillhouse.InvalidError, match="needs signatures"):
        home.approve(rule)
    assert home.approve(rule, key=key).signers == ["lead@example.org"]
    assert home.check().problems == []
    (tmp_path / "identity.md").write_text("I skip the tests.")
    assert [(problem.path, problem.line) for problem in home.check().problems] == [("identity.md", 1)]


def test_rules_are_learned_added_revised_and_audited(tmp_path, command):
    home = stillhouse.init(tmp_path, template="blank")
    for said in ["Use pnpm here.", "This repo uses pnpm, not npm.", "stop using npm, we use pnpm"]:
        episode = home.record(type="note", data={"content": said, "origin": "operator"})
    home.approve(home.learn().proposals[0])
    assert {hit.speaker for hit in home.search("pnpm", speaker="operator")} == {"operator"}
    home.approve(home.add_rule("Install with pnpm.", from_=episode)[0])
    first, second = (f"{rule.path}:{rule.line}" for rule in home.audit().rules)
    home.approve(home.merge([first, second])[0])
    home.approve(home.reword(first, "Install every package with pnpm.")[0])

    audit = home.audit()
    assert [(rule.before, rule.verdict) for rule in audit.rules] == [(3, "too-early")]
    assert as_json(audit) == command("--home", tmp_path, "audit")
    assert home.refresh_exports().written == ["AGENTS.md"]


def test_the_example_in_the_docs_runs(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    (tmp_path / "example.py").write_text(page.split("```python")[1].split("```")[0])
    monkeypatch.chdir(tmp_path)
    runpy.run_path("example.py")
    assert capsys.readouterr().out.count("logs/") == 3


def test_the_module_and_the_command_give_the_same(sample, tmp_path, command):
    other = shutil.copytree(sample, tmp_path / "other")
    home = stillhouse.open(sample, threads=1)
    run = home.distill()
    assert as_json(run) == command("--home", other, "distill")

    home.approve(run.proposals[0])
    first, second, *_ = home.draft("skills").proposals
    home.reject(second, reason="vague")
    skill = home.review(first).files[0].path
    home.approve(first)
    episode = home.trace(skill).episodes[0].id
    trial = home.reprocess(set="dedup.threshold=0.8")
    day = datetime.date(2026, 4, 9)
    for result, args in [
        (home.review(first), ["review", first]),
        (home.review(trial.proposals[0]), ["review", trial.proposals[0]]),
        (home.decisions()[::-1], ["log"]),
        (home.trace(skill), ["trace", skill]),
        (home.impact(episode), ["impact", episode]),
        (home.blame(skill), ["blame", skill]),
        (home.why(episode), ["why", episode]),
        (home.episodes(class_="noise", until=day), ["episodes", "--class", "noise", "--until", str(day)]),
        (home.search("late parcel", kind="pattern"), ["search", "late parcel", "--kind", "pattern"]),
        (home.diff(run.run), ["diff", run.run]),
        (home.replay(until=day, recompute=True), ["replay", "--until", str(day), "--recompute"]),
        (home.ingest(sample / "logs"), ["ingest"]),
        (home.verify(), ["verify"]),
        (home.repair(), ["repair"]),
    ]:
        assert as_json(result) == command("--home", sample, *args), args
    assert as_json(home.status()).keys() == command("--home", sample, "status").keys()

    home.approve(home.forget(episode)[0])
    assert home.revert(home.decisions()[-1].id) and home.retire(skill)
    home.backup(tmp_path / "backup")
    assert stillhouse.restore(tmp_path / "backup", tmp_path / "back").prompt() == home.prompt()


def test_failures_are_exceptions_with_a_next_step(sample, tmp_path):
    with pytest.raises(stillhouse.NotFoundError, match="is not a home") as caught:
        stillhouse.open(tmp_path)
    assert pickle.loads(pickle.dumps(caught.value)).hint == caught.value.hint
    assert "stillhouse init" in caught.value.hint
    home = stillhouse.open(sample)
    for wrong in [
        lambda: home.distill(since="yesterday"),
        lambda: home.distill(days=-1),
        lambda: home.draft("poems"),
        lambda: home.record("note", {"content": {1, 2}}),
        lambda: home.record("note", {"score": float("nan")}),
        lambda: home.record("note", [1]),
    ]:
        with pytest.raises(ValueError) as caught:
            wrong()
        assert isinstance(caught.value, stillhouse.InvalidError)
    proposal = home.distill().proposals[0]
    (sample / "knowledge.json").write_text("{")
    with pytest.raises(stillhouse.StaleError):
        home.approve(proposal)
    (sample / ".stillhouse" / "HEAD").write_text("{}")
    with pytest.raises(stillhouse.DamagedError):
        home.status()


def test_other_threads_run_and_ctrl_c_stops_a_distill_that_then_resumes(long_history):
    embedding = threading.Event()
    home = stillhouse.open(
        long_history("home"),
        on_progress=lambda task, done, _: task == "embed" and done > 50 and embedding.set(),
    )

    def press_ctrl_c():
        embedding.wait()
        home.record("note", "A second thread can record meanwhile.")
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=press_ctrl_c, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        home.distill()
    assert home.status().run is None
    assert 0 < home.distill().model_calls < 1990
    assert home.replay().matches


def test_the_command_runs_the_demo_on_the_packages_runtime(tmp_path, command):
    assert command("demo", tmp_path / "demo")["replay"]["matches"]
    checks = {check["name"]: check for check in command("doctor")["checks"]}
    assert sys.prefix in checks["runtime"]["detail"]
    usage = subprocess.run(
        [sys.executable, "-m", "stillhouse", "nonsense"], check=False, capture_output=True, text=True
    )
    assert (usage.returncode, "Usage: stillhouse" in usage.stderr) == (2, True)


def test_requests_in_files_and_consent(tmp_path, monkeypatch):
    home = stillhouse.init(tmp_path / "home", template="blank")
    assert home.chat_consent() is None
    home.record(type="note", data={"content": "This repo uses pnpm.", "origin": "operator"})
    stillhouse.init(home.path, chat="files")
    (request,) = home.distill().requests
    assert home.requests() == [request]
    lesson = '{"evidence": [{"number": 1, "quote": "uses pnpm"}], "kind": "rule", "text": "Always use pnpm."}'
    Path(request).with_suffix(".json").write_text(f'{{"lessons": [{lesson}]}}')
    assert len(home.distill().proposals) == 1

    for name in ["HOME", "XDG_CONFIG_HOME"]:
        monkeypatch.setenv(name, str(tmp_path / "user"))
    (home.path / ".stillhouse" / "local.toml").write_text('[chat]\napi = "command"\ncommand = ["my-model"]\n')
    shown = home.chat_consent()
    assert (shown.needed, shown.given, home.consent(shown).given) == (True, False, True)
    home.withdraw_consent()
    assert home.chat_consent() == shown


def test_init_finds_conversations_only_when_asked(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.endswith(("_HOME", "_DIR"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".claude" / "projects").mkdir(parents=True)
    for name in ["asked", "plain"]:
        (tmp_path / name).mkdir()
        line = {"type": "user", "cwd": str(tmp_path / name), "timestamp": "2026-03-01T10:00:00Z"}
        line["message"] = {"content": f"hello {name}"}
        (tmp_path / ".claude" / "projects" / f"{name}.jsonl").write_text(json.dumps(line) + "\n")
    assert stillhouse.init(tmp_path / "asked", find=True).ingest().added == 1
    assert stillhouse.init(tmp_path / "plain").ingest().added == 0
