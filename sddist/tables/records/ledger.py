"""What became of each row and each column, as `check` shows it and run.json keeps it."""

from typing import Any

from sddist.design.records import Inventory
from sddist.notices.table import SPARE_REASONS
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.profile.codebook import Codebook
from sddist.tables.profile.outcome import NEGATIVE, POSITIVE
from sddist.tables.records.tally import FATES, REASONS, Tally
from sddist.tables.study.selection import Study

Ledger = dict[str, Any]  # some keys of the run's record


def write_ledger(tally: Tally, inventory: Inventory, study: Study, book: Codebook) -> Ledger:
    used, left_out = int(inventory.rows.sum()), rows_left_out(tally, book)
    for aside in inventory.set_aside:
        left_out[aside.reason] = int(inventory.left_out[aside.reason].sum())
    return {
        "rows": {"read": used + sum(left_out.values()), "used": used, "left_out": left_out},
        "columns": _columns(tally, book),
        "spare_columns": [
            {"name": name, "reason": SPARE_REASONS[original]}
            for name, original in book.spare.items()
        ],
        "outcome": {
            "positive": book.outcome.named(POSITIVE),
            "negative": book.outcome.named(NEGATIVE),
        },
        "expression_types": {name: kind.to_json() for name, kind in study.types.items()},
    }


def rows_left_out(tally: Tally, book: Codebook) -> dict[str, int]:
    """Count the rows that each filter drops, and then those left out for each other reason."""
    totals: dict[str, int] = {}
    for condition, dropped in zip(book.roles.expressions.filters, tally.filtered, strict=True):
        totals.setdefault(f"--where {condition.text}", int(dropped))  # a repeat drops nothing
    fate = tally.fates.places % FATES
    for reason, code in REASONS.items():
        if code in fate:
            totals[reason] = int(tally.fates.rows[fate == code].sum())
    return totals


def _columns(tally: Tally, book: Codebook) -> list[dict[str, Any]]:
    roles, labelled = book.roles, book.labelled()

    def entry(name: str, role: str, missing: int | None) -> dict[str, Any]:
        kind, levels, merges = None if role == "unused" else "text", None, {}
        if kind and (quantity := book.quantities.get(roles.parts(name)[0])):
            kind = "date" if quantity.date_order else "numeric"
        elif role == "peer":
            kind = "numeric" if isinstance(book.peers[name], Quantity) else "categorical"
        elif kind and name in labelled:
            kind = {"feature": "categorical", "outcome": "binary"}.get(role, "text")
            merges = labelled[name].merges
            if role in ("group", "outcome", "feature"):  # of the others there can be very many
                levels = list(labelled[name].names)
        details = {"missing": missing, "type": kind, "levels": levels, "merges": merges}
        return {"name": name, "role": role, **details}

    blank = tally.blank_roles | {"trials": tally.blank_roles.get("count", 0)}
    return [
        *(entry(name, role, blank.get(role)) for role, name in roles.named.items()),
        *(entry(name, "peer", None) for name in roles.peers),
        *(entry(name, "feature", tally.blank_features[name]) for name in roles.features),
        *(entry(name, "unused", None) for name in roles.unused),
    ]
