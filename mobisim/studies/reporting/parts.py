"""The pieces that a report is made of, and the HTML that they become."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

import jinja2
import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from mobisim import __version__
from mobisim.analysis.labels import measure
from mobisim.analysis.places import OSM_CREDIT, OSM_LICENCE
from mobisim.analysis.saved_files import file_name
from mobisim.scenario.loading import PATH_KEYS
from mobisim.studies.reporting.report_file import MARKER

MAX_SVG_BYTES = 1_000_000  # a busier figure is smaller as pixels
# Text stays text, in the reader's own fonts, and the same figure gives the same bytes.
SVG_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "mobisim",
    "svg.image_inline": True,
}


@dataclass(frozen=True)
class Table:
    """Cells of text. Columns after the first `text_columns` hold numbers."""

    rows: Sequence[Sequence[object]]
    head: Sequence[str] = ()
    caption: str = ""
    text_columns: int = 1


@dataclass(frozen=True)
class Picture:
    """A figure as a data address. `size` is `full`, `half` or `third` of the page's width."""

    uri: str
    description: str
    size: str


@dataclass(frozen=True)
class Section:
    """One part of a report. `details` are tables that stay folded until asked for."""

    title: str
    text: str = ""
    warning: str = ""
    animation: Mapping[str, Any] | None = None
    pictures: Sequence[Picture] = ()
    tables: Sequence[Table] = ()
    details: Mapping[str, Table] = field(default_factory=dict)


@dataclass(frozen=True)
class Page:
    """A whole report."""

    kicker: str
    title: str
    setting: str
    verdict: Sequence[str]
    notes: Sequence[str]
    sections: Sequence[Section]
    from_osm: bool
    headlines: Mapping[str, str] = field(default_factory=dict)

    def html(self) -> str:
        """Return one file's text, with styles, scripts, pictures and data inside."""
        templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).with_name("template")),
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        shared = {"osm_credit": OSM_CREDIT, "osm_licence": OSM_LICENCE, "version": __version__}
        return templates.get_template("page.html").render(page=self, marker=MARKER, **shared)


def picture(figure: Figure) -> Picture:
    """Render a figure, at the share of the page that its width asks for."""
    width_in = figure.get_figwidth()
    titles = filter(None, (axes.get_title("left") for axes in figure.axes))
    return Picture(
        _data_address(figure),
        "; ".join(dict.fromkeys(titles)),
        "full" if width_in > 8 else "half" if width_in > 4 else "third",
    )


def _data_address(figure: Figure) -> str:
    svg, png = io.BytesIO(), io.BytesIO()
    with matplotlib.rc_context(SVG_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the letters
        figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None})
    if svg.tell() > MAX_SVG_BYTES:
        figure.savefig(png, format="png", dpi=150)
        return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    # The browser's sans-serif is the page's, and is narrower than the font that was laid out.
    styled = svg.getvalue().replace(b"font-family: ", b"font-family: system-ui, ")
    return f"data:image/svg+xml;base64,{base64.b64encode(styled).decode()}"


def frame_table(frame: pd.DataFrame, caption: str = "", text_columns: int = 1) -> Table:
    """Tabulate a frame whose first columns are text, and whose others are named after KPIs."""
    texts, measures = frame.columns[:text_columns], [*map(measure, frame.columns[text_columns:])]
    rows = [
        [
            *row[:text_columns],
            *(m.text(v, unit=False) for m, v in zip(measures, row[text_columns:], strict=True)),
        ]
        for row in frame.itertuples(index=False)
    ]
    return Table(rows, [*texts, *(shown.heading for shown in measures)], caption, text_columns)


def settings_table(values: Mapping[str, Any]) -> Table:
    """List nested settings by dotted key. Files go by their names, as reports are passed on."""
    return Table(list(_flattened(values, "")), ("Key", "Value"), text_columns=2)


def _flattened(values: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for name, value in values.items():
        key = f"{prefix}{name}"
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{key}.")
        elif value is not None and value != [] and not key.endswith("_url"):
            listed = value if isinstance(value, list | tuple) else [value]
            yield key, ", ".join(map(file_name if key in PATH_KEYS else _text, listed))


def _text(value: object) -> str:
    if isinstance(value, Mapping):
        return f"({', '.join(f'{key} {text}' for key, text in _flattened(value, ''))})"
    path = PureWindowsPath(str(value))
    return path.name if path.root and path.name else str(value)
