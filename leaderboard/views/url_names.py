"""Users' names for boards and models as one segment of a URL, whatever they hold."""

import re
from urllib.parse import quote


class NameConverter:
    """Carries any name in a path. It escapes "/" and "..", which would not arrive as they are."""

    regex = "[^/]+"

    def to_python(self, segment: str) -> str:
        return re.sub("~([0-7][0-9a-f])", lambda code: chr(int(code[1], 16) or 0x7F), segment)

    def to_url(self, name: str) -> str:
        return re.sub(r"[~/\\\n]|^\.", lambda found: f"~{ord(found[0]):02x}", name)


def quote_name(name: str) -> str:
    return quote(NameConverter().to_url(name), safe="")
