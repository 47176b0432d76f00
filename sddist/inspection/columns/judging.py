"""From a profile to its codebook, with the columns judged on the way."""

from collections.abc import Mapping
from contextlib import suppress

from sddist.errors import InputError
from sddist.inspection.columns.names import censoring_flag, rounded_codes, unnamed_weight
from sddist.inspection.columns.spare import find_spare
from sddist.spec import PAIR
from sddist.spec.reading import Reading
from sddist.tables import Source
from sddist.tables.formats.delimited import SplitError
from sddist.tables.profile.codebook import Codebook, Judgement, decide, refuse_early
from sddist.tables.profile.columns import ColumnProfile
from sddist.tables.profile.notation import Notation
from sddist.tables.profile.outcome import Outcome
from sddist.tables.profile.table import Profile
from sddist.tables.study.roles import Roles


def codebook_of(profile: Profile, roles: Roles, source: Source, spec: Reading) -> Codebook:
    def judge(
        columns: Mapping[str, ColumnProfile], outcome: Outcome | None, notation: Notation
    ) -> Judgement:
        originals = find_spare(profile.crosstabs, columns, roles, outcome, notation, spec)
        # A copy that was asked for is kept, and doubted. But groups are compared within places,
        # where a column that describes the place has nothing to adjust.
        keeps_copies = spec.features is not None or spec.group == PAIR["group"]
        copies = {name: of for name, of in originals.items() if keeps_copies and of != "location"}
        spare = {name: of for name, of in originals.items() if name not in copies}
        doubts = (
            *unnamed_weight(source, roles.without(spare).features, spec),
            *rounded_codes(profile.rounded),
            *censoring_flag(roles, outcome, spec),
        )
        return Judgement(spare, copies, doubts)

    return decide(profile, roles, spec, source.name, source.hints_decimal_comma, judge)


def refuse_first_rows(source: Source, spec: Reading) -> None:
    """Refuse what the first rows already prove, before a cluster is started for the table."""
    with suppress(SplitError):
        first = source.profile_first_rows()
        try:
            if first:
                refuse_early(first, source.roles, spec)
        except InputError:
            if whole := source.profile_if_quick():  # which names all that is wrong
                codebook_of(whole, source.roles, source, spec)
            raise
