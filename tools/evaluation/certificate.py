"""The accuracy certificate: one self-contained HTML page that can be filed or printed."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib.resources import files
from pathlib import Path
from zoneinfo import ZoneInfo

import jinja2

from transom.appliance.settings.schema import Settings
from transom.common.fleet.managed_settings import compute_settings_digest, read_settings_tree
from transom.common.version import VERSION
from transom.tools.evaluation.acceptance import TOLERANCE_S, AcceptanceResult
from transom.tools.evaluation.diagnosis import Diagnosis
from transom.tools.evaluation.totals import TOTALS_HEADERS, TotalsResult
from transom.tools.evaluation.traffic_density import DENSITY_WINDOW_S
from transom.tools.evaluation.video_time import format_video_time

PACKAGE = "transom.tools.evaluation"


@dataclass(frozen=True)
class Subject:
    """What a certificate is about.

    Attributes:
        recording: The name and length of the recording, as text.
        notes: Sentences about anything that limits the result.
    """

    site: str
    device: str
    issued: datetime
    settings_digest: str
    detector: str
    recording: str
    notes: Sequence[str] = ()
    version: str = VERSION


@dataclass(frozen=True)
class Certificate:
    """A result with its subject. `error_images` has the JPEG images of each of `diagnoses`, or is empty."""

    subject: Subject
    result: AcceptanceResult | TotalsResult
    diagnoses: Sequence[Diagnosis] = ()
    error_images: Sequence[Sequence[bytes]] = ()

    def render_body(self) -> str:
        """Return one `article` element, which `read_stylesheet` styles."""
        return self._render_template("certificate_body.html")

    def render_page(self) -> str:
        return self._render_template("certificate.html")

    def _render_template(self, name: str) -> str:
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader(PACKAGE),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters["video_time"] = format_video_time
        environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
        return environment.get_template(name).render(
            subject=self.subject,
            result=self.result,
            has_totals=isinstance(self.result, TotalsResult),
            totals_headers=TOTALS_HEADERS,
            diagnoses=self.diagnoses,
            error_images=self.error_images,
            tolerance_s=TOLERANCE_S,
            density_window_s=DENSITY_WINDOW_S,
        )


def describe_subject(config_path: Path, settings: Settings, recording: str) -> Subject:
    """Return the subject of a certificate that is issued now, for the settings in `config_path`."""
    return Subject(
        site=settings.device.site,
        device=settings.device.id,
        issued=datetime.now(ZoneInfo(settings.device.timezone)),
        settings_digest=compute_settings_digest(read_settings_tree(config_path)),
        detector=settings.detector.method.name,
        recording=recording,
    )


def read_stylesheet() -> str:
    return files(PACKAGE).joinpath("templates/certificate.css").read_text(encoding="utf-8")
