"""Reads annotations from a job's log, by the syntax that GitHub documents."""

import re
from urllib.parse import unquote


def annotations(log):
    found = []
    for level, properties, message in re.findall(r"^::(error|warning) (.*?)::(.*)$", log, re.M):
        pairs = (each.split("=", 1) for each in properties.split(","))
        found.append({k: unquote(v) for k, v in pairs} | {"level": level, "text": unquote(message)})
    return found


def places(log):
    return [
        (a["title"].removeprefix("simwarp: "), a["file"], int(a["line"])) for a in annotations(log)
    ]
