"""How a report's file is named and recognised."""

from pathlib import Path

REPORT_FILE = "report.html"
MARKER = '<meta name="generator" content="mobisim report">'


def is_report(path: Path) -> bool:
    """Whether a file is one that `mobisim.report` wrote."""
    try:
        with path.open("rb") as file:
            return MARKER.encode() in file.read(512)
    except OSError:
        return False
