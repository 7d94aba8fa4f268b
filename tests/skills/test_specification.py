"""Exported skills pass the Agent Skills reference validator. STILLHOUSE names the command."""

import json
import os
import subprocess

import skills_ref

ODD_SKILLS = {
    "123.md": "A name of digits.\n",
    "Ünï cödé: #1.md": '---\nname: "no"\ndescription: |\n  Quotes ", a colon: and --- in it.\n---\nBody.\n',
    "long.md": "# " + "very " * 400 + "\nBody.\n",
}


def test_every_exported_skill_is_valid(tmp_path):
    def run(*args):
        command = [os.environ.get("STILLHOUSE", "stillhouse"), "--home", tmp_path, "--json", *args]
        return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)

    for command in ["demo", "insight"]:
        for proposal in run(command)["proposals"]:
            run("approve", proposal)
    for name, text in ODD_SKILLS.items():
        (tmp_path / "skills" / name).write_text(text)
    run("export")

    folders = list((tmp_path / ".agents" / "skills").iterdir())
    assert len(folders) == len(list((tmp_path / "skills").iterdir())) > len(ODD_SKILLS)
    assert {folder.name: skills_ref.validate(folder) for folder in folders} == {
        folder.name: [] for folder in folders
    }


def test_the_skill_that_answers_requests_is_valid(tmp_path):
    command = [os.environ.get("STILLHOUSE", "stillhouse"), "--home", tmp_path, "init", "--chat", "files"]
    command += ["--template", "blank"]
    subprocess.run(command, check=True, capture_output=True)
    assert skills_ref.validate(tmp_path / ".agents" / "skills" / "stillhouse-requests") == []
