"""Text files as people really save them."""

import re


def european(text):
    """Semicolons between fields, and decimal commas."""
    separated = re.sub(r"[,;] ?|\t", ";", text) if re.search("[,\t]", text) else text.replace(" ", ";")
    return re.sub(r"(?<=\d)\.(?=\d+(;|$))", ",", separated, flags=re.MULTILINE)


SAVED_AS = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n") + "\n\n",
    "title": lambda text: "Exported on 3 May, session B\n" + text,
    "european": european,
}
