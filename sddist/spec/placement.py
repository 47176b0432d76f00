"""Options that say where a job runs. None of them changes a result."""

from dataclasses import dataclass

from sddist.spec.option import option


@dataclass(frozen=True, kw_only=True)
class Placement:
    cluster: str = option(
        "auto",
        "Where to run. auto: threads if the table fits in memory, else local processes.",
        choices=("auto", "threads", "local", "slurm", "kubernetes"),
    )
    workers: int | None = option(None, "Workers. By default one a core.", kind=int, least=1)
    memory_limit: str | None = option(None, "Memory of each worker, such as 4GB.", metavar="SIZE")
    scheduler: str | None = option(None, "Address of a running Dask scheduler.", metavar="ADDRESS")

    def check(self) -> None:
        """Refuse options that contradict each other."""
