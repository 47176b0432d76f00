"""The statistics, without Dask or files."""
