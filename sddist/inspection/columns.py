"""The first screen: what each column without a role seems to be, for the user to choose among."""

from sddist.errors import InputError
from sddist.notices.quoting import quoted
from sddist.spec.reading import Reading
from sddist.tables import Source


def require_choice(source: Source, spec: Reading) -> None:
    """Stop unless the features are chosen: no rule can tell what came before the outcome."""
    if source.roles.features and not spec.chooses_features:
        raise InputError(f"Choose the features among {quoted(source.roles.features, 40)}.")
