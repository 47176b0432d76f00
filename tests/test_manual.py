"""The manual's commands run, print what it shows, and its references match the code."""

import inspect
import re
import sys
from dataclasses import fields
from pathlib import Path

import click
import pytest

import sddist
from sddist.cli.main import COMMANDS, main
from sddist.demo import COUNTIES, registry
from sddist.nightly.job import JOB_KEYS, SECTIONS
from sddist.output.contents import COLUMNS
from sddist.output.record import Run
from sddist.spec import OPTIONS, Spec
from sddist.spec.option import flag
from tests.nightly.jobs import environment, run

TOP = Path(__file__).parents[1]
# Set-up has a packaging test of its own, and the tests and benchmarks cannot run themselves.
NOT_RUN = re.compile(r"venv|pytest|\.ci/run|benchmarks")
END_OF_BLOCK = "-- end of block --"


def page(name):
    return (TOP / name).read_text(encoding="utf-8")


def section(name, heading):
    """Return what stands under a second-level heading."""
    return page(name).partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def blocks(text):
    """Return the language and the text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)


def follow(text, folder):
    """Run the `sh` blocks in one shell, and return what each printed, by its position."""
    scripts = {i: script for i, (kind, script) in enumerate(blocks(text)) if kind == "sh"}
    assert scripts
    lines = "".join(f"{script}echo '{END_OF_BLOCK}'\n" for script in scripts.values())
    kept = [line for line in lines.replace("\\\n", "").splitlines() if not NOT_RUN.search(line)]
    env = environment(folder, COLUMNS="80", PYTHONUTF8="1")
    done = run("bash", "-euo", "pipefail", "-c", "\n".join(kept), cwd=folder, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    return dict(zip(scripts, done.stdout.split(f"{END_OF_BLOCK}\n"), strict=False))


def is_excerpt(shown, printed):
    """`...` stands for anything. Spacing and the times that name runs may differ."""
    may_differ = re.compile(r"\d{8}T\d{6}Z|\s")
    pieces = (re.escape(may_differ.sub("", piece)) for piece in shown.split("..."))
    return bool(re.fullmatch(".*".join(pieces), may_differ.sub("", printed)))


def check_shown(text, printed):
    """Each `text` block is the output of the commands just above it."""
    shown = {i: output for i, (kind, output) in enumerate(blocks(text)) if kind == "text"}
    assert shown
    for position, output in shown.items():
        assert is_excerpt(output, printed[position - 1]), f"It now prints:\n{printed[position - 1]}"


def table_rows(name, heading):
    """Return the cells of each row under a second-level heading, without the tables' headers."""
    rows = [line for line in section(name, heading).splitlines() if line.startswith("| `")]
    return [[cell.strip() for cell in row.strip("|").split("|")] for row in rows]


def quoted(text):
    return re.findall(r"`([^`]+)`", text)


def first_word(cell):
    return quoted(cell)[0].split()[0]


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    return folder / "tutorial", follow(page("docs/tutorial.md"), folder)


def test_the_readmes_commands_run(tmp_path):
    registry().patients.to_csv(tmp_path / "patients.csv", index=False)
    check_shown(page("README.md"), follow(page("README.md"), tmp_path))
    assert len(sddist.load(tmp_path / "result").ranking) == COUNTIES


def test_the_tutorial_shows_what_its_commands_print(tutorial):
    check_shown(page("docs/tutorial.md"), tutorial[1])


def test_the_tutorials_last_sentence_can_be_written_from_the_screen(tutorial):
    folder, printed = tutorial
    (screen,) = (text for text in printed.values() if "Report: result/report.html" in text)
    sentence = page("docs/tutorial.md").partition("\n> ")[2]
    figure = re.compile(r"\d+[.,]\d+")
    assert set(figure.findall(sentence)) <= set(figure.findall(screen))

    result = sddist.load(folder / "result")
    adjusted = result.overall.set_index("step").loc["adjusted"]
    assert figure.findall(sentence)[0] == f"{adjusted['rows']:,}"
    assert f"{100 * adjusted['gap']:.1f} percentage points" in sentence.replace("\n> ", " ")
    assert result.summary["order_p"].item() > 0.05
    checks = result.robustness.set_index("check")["gap"]
    assert figure.findall(sentence)[-1] == f"{100 * checks['unknown_as_group']:.1f}"
    assert checks["unknown_against"] < 0 < adjusted["gap"]


def test_the_outputs_page_lists_every_column_and_key():
    for heading, names in (COLUMNS | {"run.json": Run.__annotations__}).items():
        named = quoted(section("docs/outputs.md", heading))
        # One sentence covers the intervals' ends, and one the twins of amounts.
        own = {name for name in names if not re.search("_low$|_high$|mean_ratio", name)}
        assert own <= set(named), heading


def test_the_readme_lists_every_page():
    linked = re.findall(r"\(docs/([\w-]+\.md)\)", section("README.md", "Manual"))
    assert set(linked) == {path.name for path in TOP.glob("docs/*.md")}


def test_the_python_examples_run_and_rank_like_the_tutorial(tutorial):
    folder, _ = tutorial
    script = "".join(text for kind, text in blocks(page("docs/python.md")) if kind == "python")
    done = run(sys.executable, "-c", script, cwd=folder, env=environment(folder))

    assert done.returncode == 0, done.stderr
    ours, theirs = (sddist.load(folder / name).ranking for name in ("from-python", "result"))
    assert ours["location"].tolist() == theirs["location"].tolist()


def test_the_cli_page_lists_every_command():
    listed = [quoted(usage)[0].split()[1] for usage, _ in table_rows("docs/cli.md", "Commands")]
    assert listed == list(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_cli_page_gives_each_command_its_real_options(command):
    own = table_rows("docs/cli.md", "Options of some commands")
    listed = {first_word(option) for option, commands, _ in own if command in commands.split(", ")}
    if command not in ("demo", "report"):
        listed |= {first_word(row[0]) for row in table_rows("docs/cli.md", "Shared options")}
    if lacking := re.search(rf"`{command}` has no (.*)", page("docs/cli.md")):
        listed -= set(quoted(lacking[1]))

    parameters = main.get_command(None, command).params
    assert listed == {p.opts[0] for p in parameters if isinstance(p, click.Option) and not p.hidden}


def test_the_cli_page_gives_the_real_choices_and_defaults():
    rows = {first_word(row[0]): row for row in table_rows("docs/cli.md", "Shared options")}
    for name, option in OPTIONS.items():
        _, meaning, default = rows[flag(name)]
        assert set(option.choices) <= set(quoted(meaning)), name
        if (real := getattr(Spec, name)) in (None, ()):
            assert not default.startswith("`"), name
        else:
            assert default == f"`{real}`", name


def test_the_job_file_page_lists_the_real_keys():
    real = {"Keys": set(JOB_KEYS)}
    real |= {f"`[{title}]`": {key.name for key in fields(each)} for title, each in SECTIONS.items()}
    for heading, keys in real.items():
        names = (name for row in table_rows("docs/job-file.md", heading) for name in quoted(row[0]))
        assert {name.split()[0] for name in names} == keys


def test_the_python_page_lists_the_real_names_and_signatures():
    def spelled(owner, name):
        if not inspect.isfunction(member := getattr(owner, name, None)):
            return name
        parameters = inspect.signature(member).parameters.values()
        bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
        return f"{name}{inspect.Signature(bare)}"

    def listed(*headings):
        rows = (row for heading in headings for row in table_rows("docs/python.md", heading))
        return {name for row in rows for name in quoted(row[0])}

    members = {*dir(sddist.Result), *(field.name for field in fields(sddist.Result))}
    public = {spelled(sddist.Result, name) for name in members if not name.startswith("_")}
    assert listed("`Result`") == public
    exported = {spelled(sddist, name) for name in sddist.__all__} - {"Result", "__version__"}
    assert listed("Functions", "Errors and logs") - {"ValueError", "RuntimeError"} == exported


@pytest.mark.parametrize("path", [TOP / "README.md", *TOP.glob("docs/*.md")], ids=lambda p: p.name)
def test_links_lead_somewhere(path):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page(path)):
        target = path.parent / (file or path.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", page(target).lower(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings}
