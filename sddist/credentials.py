"""Keeping credentials out of what is printed or stored."""

import os
import re

HIDDEN = "***"
USER_INFO = re.compile(r"(?<=://)[^/\s:@]*:\S*@")
# Over HTTP a user without a password is usually a token. Elsewhere it is a login or a container.
TOKEN = re.compile(r"(https?://)[^/\s:@]+@")
QUERY = re.compile(r"(://[^\s?]*\?)[^\s'\"=]*=[^\s'\"]*")
SECRET_NAME = re.compile(r"SECRET|TOKEN|PASSWORD|ACCESS_KEY|ACCOUNT_KEY|CONNECTION_STRING")
SHORTEST_SECRET = 8  # shorter values, such as "true", would blank out ordinary words


def without_url_secrets(text: str) -> str:
    """Hide the password and the query, which may be a signature, of each URL in the text."""
    text = TOKEN.sub(rf"\1{HIDDEN}@", USER_INFO.sub(f"{HIDDEN}@", text))
    return QUERY.sub(rf"\1{HIDDEN}", text)


def redact(text: str) -> str:
    """Also hide the environment's secrets, which a storage service may echo in an error."""
    for name, value in os.environ.items():
        if len(value) >= SHORTEST_SECRET and SECRET_NAME.search(name):
            text = text.replace(value, HIDDEN)
    return without_url_secrets(text)
