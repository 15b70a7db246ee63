"""A source with `//` comments, as editors and tools really save it."""

SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "tabs": lambda text: text.replace(" ", "\t").encode(),
    "scripts": lambda text: f"// naïve 核 \u2028 }}\n{text}".encode(),
    "latin-1": lambda text: f"// naïve\n{text}".encode("latin-1"),
    "no final newline": lambda text: text.rstrip().encode(),
    "trailing nul": lambda text: f"{text}\0".encode(),
}
