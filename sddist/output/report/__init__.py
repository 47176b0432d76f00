"""A result as HTML: the self-contained report, and the table that a notebook shows.

A report is a list of views, of which the page shows one: a `View` for each result and compared
group, and with several results an `Overview` for each group. Python decides every word, digit and
position in them. The templates place what every reader sees, and the scripts the rest.
"""

import contextlib
import re
from collections.abc import Sequence
from functools import cache
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sddist.columns import SIGNIFICANT
from sddist.errors import InputError
from sddist.notices.nightly import when
from sddist.output import figures, screen, wording
from sddist.output.contents import Contents
from sddist.output.findings.subject import Study
from sddist.output.report import overview, view
from sddist.output.report.packing import Pool
from sddist.output.report.tables import BORROWED, address
from sddist.output.suppression import Shown, suppress

if TYPE_CHECKING:
    from jinja2 import Environment


def page(contents: Contents, shown: Shown) -> str:
    return _page(view.views(view.source(contents, shown)))


def page_of_several(results: dict[str, Contents], shown: Sequence[Shown]) -> str:
    """`results` are keyed by their folders."""
    sources = [view.source(*each) for each in zip(results.values(), shown, strict=True)]
    named = dict(
        zip(overview.outcome_names(sources, list(map(_file_name, results))), sources, strict=True)
    )
    share = 1 / (len(sources) + 1)
    own = [each for name, source in named.items() for each in view.views(source, name, share)]
    return _page([*overview.overviews(named, share), *own])


def notebook_table(contents: Contents) -> str:
    try:
        shown = suppress(contents)
    except InputError as refusal:  # a notebook would show the refusal as a traceback
        return f"<p>{escape(str(refusal))}</p>"
    blocks, study = screen.summary(shown, contents.run), Study.of(shown, contents.run)
    template = _templates().get_template("notebook.html")
    return template.render(blocks=blocks, study=study, warnings=shown.warnings)


def _page(views: Sequence[view.View | overview.Overview]) -> str:
    pool = Pool()
    packed = [_packed(each, pool) for each in views]
    groups = {each.finding.group: each.finding.title for each in views}
    outcomes = {each.outcome: wording.capitalised(each.outcome) or "All outcomes" for each in views}
    template = _templates().get_template("page.html")
    return template.render(views=views, packed=packed, pool=pool, groups=groups, outcomes=outcomes)


def _packed(each: view.View | overview.Overview, pool: Pool) -> dict[str, Any]:
    marked = "Synthetic data: " if each.finding.subject.study.is_synthetic else ""
    return {
        "outcome": each.outcome,
        "group": each.finding.group,
        "title": marked + each.title,
        "places": each.places and each.places.packed(pool),
        "map": each.map and each.map.packed(pool),
    }


def _file_name(path: str) -> str:
    """Give the name alone, since a forwarded page should not tell where the data is kept."""
    return re.split(r"[/\\]", path.rstrip("/"))[-1]


@cache
def _templates() -> "Environment":
    import jinja2  # workers, and callers who save no report, need not wait for it

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # Compiling is most of a small report's cost. A run on threads may have no temporary folder.
    with contextlib.suppress(OSError, RuntimeError):
        templates.bytecode_cache = jinja2.FileSystemBytecodeCache()
    templates.policies["json.dumps_kwargs"] = {
        "separators": (",", ":"),
        "allow_nan": False,
        "ensure_ascii": False,
    }
    templates.filters |= {"file_name": _file_name, "when": when}
    templates.globals |= {
        "wording": wording,
        "figures": figures,
        "address": address,
        "asset": _asset,
        "BORROWED": BORROWED,
        "SIGNIFICANT": SIGNIFICANT,
    }
    return templates


def _asset(name: str) -> str:
    return (Path(__file__).parent / "assets" / name).read_text("utf-8")
