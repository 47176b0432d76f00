import re

import pytest
from click.testing import CliRunner

from sddist.cli.help import PURPOSES
from sddist.cli.main import COMMANDS, main
from sddist.spec import OPTIONS


def help_of(*command):
    return CliRunner().invoke(main, [*command, "--help"]).stdout


def test_each_shared_option_has_one_purpose():
    assert sorted(" ".join(PURPOSES.values()).split()) == sorted(OPTIONS)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_help_lists_each_option_once(command):
    text = help_of(command).partition("Options:")[2]
    named = re.search(r"run --help:\n(.*)", text)
    listed = re.findall(r"^  (--[a-z-]+)(?!.*, --)", text, re.MULTILINE)
    listed += re.findall(r"--[a-z-]+", named[1]) if named else []
    parameters = main.get_command(None, command).params
    flags = [p.opts[0] for p in parameters if p.param_type_name == "option" and not p.hidden]
    assert sorted(listed) == sorted(flags)


def test_only_the_operators_commands_describe_the_clusters():
    assert "slurm" in help_of("run") and "slurm" not in help_of("rank").lower()


def test_the_first_example_is_a_whole_study_and_the_groups_follow():
    text = help_of("rank")
    example = re.search(r"^ +sddist rank .*\\\n.*", text, re.MULTILINE)[0]
    flags = ["--location", "--group", "--outcome", "--features", "--out"]
    assert re.findall(r"--\w+", example) == flags
    assert re.findall(r"^(\w.*):$", text, re.MULTILINE) == ["Options", *PURPOSES]
