"""Puts a generated Markdown table in its place in the docs."""

import re
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def markdown(rows):
    rows = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def publish(page, name, content):
    """Replace what lies between `<!-- name -->` and `<!-- end -->`."""
    print(content, end="\n\n", flush=True)
    path, pattern = DOCS / page, rf"(<!-- {name} -->\n).*?(<!-- end -->)"
    text, n = re.subn(
        pattern, lambda m: f"{m[1]}{content}\n{m[2]}", path.read_text("utf-8"), flags=re.DOTALL
    )
    if n != 1:
        raise SystemExit(f"{page} has no place for {name}.")
    path.write_text(text, "utf-8")
