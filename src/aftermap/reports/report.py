"""The report as one HTML file that needs no network, and no script but for its interactive map."""

import base64
import hashlib
import re
from importlib.resources import files
from pathlib import Path

from aftermap.core.files import write_text
from aftermap.reports.document import Document
from aftermap.reports.webmap.packing import WebMap


def write_report(path: Path, document: Document, interactive: WebMap | None = None) -> None:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("aftermap.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters.update(embedded=_embedded, kind=lambda block: type(block).__name__)
    leaflet = re.sub(r"//# sourceMappingURL=\S+", "", _own("vendor/leaflet/leaflet.js"))
    scripts = [leaflet, _own("templates/report.js")] if interactive else []
    allowed = " ".join(f"'sha256-{base64.b64encode(hashlib.sha256(x.encode()).digest()).decode()}'" for x in scripts)
    page = environment.get_template("report.html").render(
        document=document,
        interactive=interactive,
        scripts=scripts,
        allowed_scripts=allowed or "'none'",
        # Less the rules that name Leaflet's images, which are not used.
        map_style=re.sub(r"[\w-]+: url\([^)]*\);", "", _own("vendor/leaflet/leaflet.css")) if interactive else "",
    )
    write_text(path, page)


def _own(name: str) -> str:
    return files("aftermap.reports").joinpath(name).read_text(encoding="utf-8")


def _embedded(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
