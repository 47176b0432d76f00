"""What the columns seem to be, from their names and profiles, before any row is coded."""

from sddist.inspection.columns.choice import hints, require_choice
from sddist.inspection.columns.judging import codebook_of, refuse_first_rows
from sddist.inspection.columns.labels import odd_labels

__all__ = ["codebook_of", "hints", "odd_labels", "refuse_first_rows", "require_choice"]
