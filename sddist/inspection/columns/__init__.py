"""What the columns seem to be: the list from which features are chosen, and odd labels."""

from sddist.inspection.columns.choice import hints, require_choice
from sddist.inspection.columns.labels import odd_labels

__all__ = ["hints", "odd_labels", "require_choice"]
