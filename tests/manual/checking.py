"""What can be checked of a block that no test runs."""

import configparser
import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

import click
from ruamel.yaml import YAML

from taskcore.cli.main import taskcore
from taskcore.definitions.loading import load_definitions
from tests.deploy import files
from tests.deploy.tools import output_of, tool
from tests.harness.fleet import ROOT

# The lines of these programs are checked only as shell.
_FOREIGN = {"docker", "env", "export", "git", "grep", "kubectl", "pip", "rabbitmqctl", "ssh"}


def check(block):
    assert block.language in _CHECKS, f"{block.place}: run it in a test in tests/manual."
    try:
        _CHECKS[block.language](block.text)
    except Exception as error:
        error.add_note(f"in the block at {block.place}")
        raise


def command_named(words):
    """The command that the words after `taskcore` begin with, and the rest of them."""
    command = taskcore
    while words and words[0] in getattr(command, "commands", ()):
        command, words = command.commands[words[0]], words[1:]
    return command, words


def options_of(command):
    return {"--help"} | {name for each in command.params for name in each.opts}


def _commands_in(script):
    """Each simple command's words, without its variables and redirections."""
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(re.sub(r"\$\(.*?\)", "A=B", line), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = []
        for word in [*lexer, ";"]:
            if word in (";", "|", "&&", "||", "&"):
                if words:
                    yield words[: words.index(">")] if ">" in words else words
                words = []
            elif words or not re.match(r"\w+=", word):
                words.append(word)


def _shell(script):
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)
    for words in _commands_in(script):
        program, *arguments = words
        if program == "env" and "taskcore" in words:
            _taskcore(words[words.index("taskcore") + 1 :])
        elif program == "taskcore":
            _taskcore(arguments)
        elif program == "helm":
            _helm(arguments)
        elif words[:2] == ["docker", "compose"]:
            _compose(arguments[1:])
        elif program == ".":
            assert (ROOT / arguments[0]).is_file()
        elif program == "cd":
            assert (ROOT / arguments[0]).is_dir()
        elif program.startswith("scripts/"):
            assert os.access(ROOT / program, os.X_OK)
            assert all((ROOT / word).exists() for word in arguments if word.startswith("tests/"))
        else:
            assert program in _FOREIGN
        if program in ("docker", "kubectl") and "taskcore" in arguments and "exec" in arguments:
            _taskcore(arguments[arguments.index("taskcore") + 1 :])


def _taskcore(words):
    command, rest = command_named(words)
    assert not isinstance(command, click.Group) or not rest, f"no such command: {words}"
    command.make_context(command.name, rest).close()


def _helm(words):
    assert words[0] == "install"
    command = [tool("helm"), "template", *(word for word in words[1:] if word != "--wait")]
    assert "kind: Deployment" in output_of(*command, cwd=ROOT, env={"KUBECONFIG": os.devnull})


def _compose(words):
    # It reads every option before it heeds --help, and then needs no engine.
    ours = words[: words.index("taskcore")] if "taskcore" in words else words
    options = [word for word in ours if word.startswith("-")]
    output_of(tool("docker-compose"), ours[0], *options, "--help", env={})
    assert set(ours[1:]) - set(options) <= files.compose_project()["services"].keys()


def _yaml(text):
    values = YAML(typ="safe").load(text)
    if "tasks" in values:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "tasks.yaml").write_text(text)
            assert load_definitions([f"{folder}/tasks.yaml"]).specs.keys() == values["tasks"].keys()
    else:
        assert "Deployment/taskcore-master" in files.render(**values)


def _dockerfile(text):
    """tests/production builds it."""
    assert files.instructions(text)[0][0] == "FROM"


def _pgbouncer(text):
    """tests/production runs the pooler so."""
    parser = configparser.ConfigParser(inline_comment_prefixes=";")
    parser.read_string(f"[pgbouncer]\n{text}")
    tried = (ROOT / "tests/harness/production.py").read_text()
    assert all(f"\n{name} = " in tried for name in parser["pgbouncer"])


def _diagram(text):
    assert re.search("[─│►▼]|^(stateDiagram|flowchart|sequenceDiagram|erDiagram|graph)", text), (
        "It is no diagram, so compare it with real output in a test in tests/manual."
    )


_CHECKS = {
    "sh": _shell,
    "yaml": _yaml,
    "dockerfile": _dockerfile,
    "ini": _pgbouncer,
    "": _diagram,
    "text": _diagram,
    "mermaid": _diagram,
}
