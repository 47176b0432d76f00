"""What `rank`, `compare` and `demo` share: run the pipeline in view, and save the result."""

from sddist import pipeline
from sddist.cli.display import terminal_progress
from sddist.output.folder import check_writable
from sddist.result import Result
from sddist.spec import Spec
from sddist.tables import Source


def compute(source: Source, spec: Spec, out: str | None, bootstrap: int = 0) -> Result:
    if out is not None:
        check_writable(out)
    result = pipeline.run(source, spec, terminal_progress(spec), bootstrap=bootstrap)
    if out is not None:
        result.save(out)
    return result
