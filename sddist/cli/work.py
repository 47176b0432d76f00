"""What `rank`, `compare` and `demo` share: run the pipeline in view, and save the result."""

from sddist import pipeline
from sddist.cli.display import show, terminal_progress
from sddist.output.files import render
from sddist.output.folder import check_writable, publish
from sddist.output.suppression import Shown
from sddist.result import Result
from sddist.spec import Spec
from sddist.tables import Source


def compute(source: Source, spec: Spec, out: str | None) -> Result:
    return _saved(source, spec, out, bootstrap=0)[0]


def compute_and_show(source: Source, spec: Spec, out: str, bootstrap: int = 0) -> None:
    result, shown = _saved(source, spec, out, bootstrap)
    show(result, out, shown)


def _saved(source: Source, spec: Spec, out: str | None, bootstrap: int) -> tuple[Result, Shown]:
    """Also return what the report showed, so that the screen need not work it out again."""
    if out is not None:
        check_writable(out)
    result = pipeline.run(source, spec, terminal_progress(spec), bootstrap=bootstrap)
    files = render(result)
    if out is not None:
        publish(files, out)
    return result, files.shown
