"""Labels that say only that the true one is not known."""

import re

_LACKING = (
    "available|applicable|provided|reported|recorded|stated|specified|known|given|collected"
    "|disclosed|ascertained|answered|asked|entered|identified|determined|evaluated|indicated"
    "|classified|documented|captured|listed|obtained|defined|coded|assessed|sure"
)
# Anywhere in a label, as in "Race Not Available" or "Other/Unknown".
_PHRASE = re.compile(
    rf"\b(?:(?:not|un|non) ?(?:{_LACKING})|unkn?|missing|null|blank|invalid|withheld|redacted"
    r"|refus(?:ed|al)|declined?|indeterminate|unobtainable|unable to|free form text only"
    r"|(?:prefers?|preferred|rather|chose|chooses?) not|(?:do|does|did) ?n[o ]?t (?:know|wish|"
    r"answer|say|disclose|report|respond)|no (?:answer|response|data|information|reply))\b"
)
# Only as the whole label. "NA" and "None" are not among them: they can be Native American, or a
# religion.
_WHOLE = {"", "n a", "nan", "dk", "ns"}


def is_unknown(label: str) -> bool:
    """Say whether a label means unknown, as "Declined", "Race Not Available" and "(null)" do."""
    words = " ".join(re.findall(r"[^\W_]+|[<>+]", label.casefold()))
    is_sign = not words and label.strip() not in ("", "?", "??", "-", "--", ".", "*")
    return not is_sign and (words in _WHOLE or bool(_PHRASE.search(words)))
