"""A result as HTML: the self-contained report, and the table that a notebook shows."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from sddist.errors import RunError
from sddist.notices.nightly import when
from sddist.output import figures, screen, wording
from sddist.output.contents import Contents
from sddist.output.findings import findings
from sddist.output.findings.subject import Study
from sddist.output.report.data import embedded
from sddist.output.report.sections import address, sections
from sddist.output.suppression import Shown, suppress


def page(contents: Contents, shown: Shown) -> str:
    template = _templates().get_template("page.html")
    found = findings(shown, contents.run)
    return template.render(
        **sections(contents, shown, found),
        data=embedded(contents, shown, found),
        plotly=_plotly(),
    )


def notebook_table(contents: Contents) -> str:
    template, shown = _templates().get_template("notebook.html"), suppress(contents)
    blocks = screen.summary(shown, contents.run)
    study = Study.of(shown, contents.run)
    return template.render(blocks=blocks, study=study, warnings=shown.warnings)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # each is rendered once, so compiling is most of its cost
    )
    templates.policies["json.dumps_kwargs"] = {
        "separators": (",", ":"),
        "allow_nan": False,
        "ensure_ascii": False,
    }
    templates.filters |= {"thousands": "{:,}".format, "address": address, "when": when}
    templates.globals |= {"wording": wording, "figures": figures, "asset": _asset}
    return templates


def _asset(name: str) -> str:
    return (Path(__file__).parent / "assets" / name).read_text("utf-8")


def _plotly() -> str:
    """Read plotly.js from the installed package, whose Python side is not needed."""
    package = find_spec("plotly")
    if package and package.origin:
        bundle = Path(package.origin).parent / "package_data" / "plotly.min.js"
        if bundle.is_file():
            return bundle.read_text("utf-8")
    raise RunError("The report needs plotly's JavaScript: pip install --force-reinstall plotly")
