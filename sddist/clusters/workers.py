"""What the workers that sddist starts have in common, on any kind of cluster."""

QUEUED_WORKERS = 4
QUEUED_WORKER_BYTES = 4_000_000_000

ENVIRONMENT = {
    # A worker is one thread on one core.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    # Dask decides when to spill from the process's size, so freed memory must go back at once.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "MALLOC_TRIM_THRESHOLD_": "65536",
    "MALLOC_ARENA_MAX": "2",
}
