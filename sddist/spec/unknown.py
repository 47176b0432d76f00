"""Labels that say only that the true one is not known."""

import re

_LACKING = (
    "available|applicable|provided|reported|recorded|stated|specified|known|given|collected"
    "|disclosed|ascertained|answered|asked|entered|identified|determined|evaluated|indicated"
    "|classified|documented|captured|listed|obtained|defined|coded|assessed|sure"
)
# Anywhere in a label, as in "Race Not Available" or "Other/Unknown".
_PHRASE = re.compile(
    rf"\b(?:(?:not|un|non) ?(?:{_LACKING})|unkn?|missing|null|blank|withheld|redacted"
    r"|refus(?:ed|al)|declined?|indeterminate|unobtainable|unable to|free form text only"
    r"|(?:prefers?|preferred|rather|chose|chooses?) not|(?:do|does|did) ?n[o ]?t (?:know|wish|"
    r"answer|say|disclose|report|respond)|no (?:answer|response|data|information|reply))\b"
)
# Only as the whole label. "None" is not among them: it can be a religion, or an insurer.
_WHOLE = re.compile(r"[-?.]*|[#<(\[]?n[/.]?a\.?[>)\]]?|na[nt]|\\n|dk")


def is_unknown(label: str) -> bool:
    """Say whether a label means unknown, as "Declined", "Race Not Available" and "(null)" do."""
    label = label.strip().casefold()
    words = " ".join(re.findall(r"[^\W_]+", label))
    return bool(_WHOLE.fullmatch(label) or _PHRASE.search(words))
