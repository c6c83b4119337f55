"""`metrics`: a toolkit's own figures, with no protocol."""

from collections.abc import Mapping
from dataclasses import replace

from passline.acceptance.plausibility import check_fit
from passline.api.inputs import open_labels
from passline.base.errors import Refusal, choices, refusing_os_errors
from passline.formats import sources
from passline.formats.sources import Source
from passline.metrics.integration import INTEGRATIONS
from passline.tables.building import build_detections
from passline.tables.records import Reading
from passline.toolkits.registry import find_toolkit
from passline.toolkits.toolkit import Figures


@refusing_os_errors()
def metrics(
    labels: Source,
    detections: Source,
    *,
    toolkit: str,
    integration: str | None = None,
    settings: Mapping[str, object] | None = None,
    frames: Source | None = None,
    labels_as: Reading | None = None,
    detections_as: Reading | None = None,
) -> Figures:
    """What `toolkit`, such as "pycocotools 2.0.11", prints for these files, with its own cap and integration."""
    chosen = find_toolkit(toolkit, settings)
    if integration is not None and integration not in INTEGRATIONS:
        raise Refusal(f"'{integration}' is not an integration method. {choices(integration, INTEGRATIONS)}")
    reading = detections_as or Reading()
    truth = open_labels(labels, frames, labels_as, {"file_name", "width", "height", *chosen.label_attributes}).labels
    records = sources.read_detections(detections, reading, chosen.detection_attributes)
    found = build_detections(records, truth, reading)
    doubts = check_fit(truth, found, reading.box_layout or records.layout)
    del records
    figures = chosen.summarise(chosen, truth, found, INTEGRATIONS[integration] if integration else chosen.integration)
    return replace(figures, notes=(*(doubt.text for doubt in doubts), *figures.notes))
