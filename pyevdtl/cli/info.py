"""`pyevdtl info`."""

from typing import Any

from pyevdtl.cli.options import Json, reads_recording, survey
from pyevdtl.cli.terminal import duration_text, print_json, rate_text, table
from pyevdtl.io import Recording

_SIZE_SOURCES = {
    "given": "given",
    "header": "from the header",
    "camera": "from the camera's name",
    "frames": "from the frames",
    "inferred": "inferred from the events; the sensor may be larger, so give --size",
}


@reads_recording
def info(recording: Recording, as_json: Json = False) -> None:
    """Describe a recording, checking every event."""
    summary = survey(recording)
    span = (summary.latest or 0) - (summary.earliest or 0)
    facts = {
        "path": str(recording.path),
        "format": recording.format,
        "size": list(recording.size),
        "size_source": recording.size_source,
        "count": summary.count,
        "on": summary.on,
        "t_first": summary.earliest,
        "t_last": summary.latest,
        "duration": span,
        "events_per_second": summary.count / span * 1e6 if span else None,
        "steps_back": summary.steps_back,
        "coordinates": summary.coordinates.name,
        "frames": len(recording.frames),
        "imu": len(recording.imu),
        "triggers": len(recording.triggers),
    }
    if as_json:
        print_json(facts)
    else:
        table(_rows(facts))


def _rows(facts: dict[str, Any]) -> list[tuple[str, str]]:
    height, width = facts["size"]
    count, on, back = facts["count"], facts["on"], facts["steps_back"]
    source = _SIZE_SOURCES.get(facts["size_source"], facts["size_source"])
    rows = [
        ("Path", facts["path"]),
        ("Format", facts["format"]),
        ("Size", f"{height} high, {width} wide ({source})"),
        ("Events", f"{count:,} ({on:,} ON, {count - on:,} OFF)"),
    ]
    if count:
        span = duration_text(facts["duration"])
        rows.append(("Time", f"{facts['t_first']} to {facts['t_last']} us ({span})"))
        rows.append(("Order", f"not sorted; steps back in time: {back:,}" if back else "sorted"))
    if facts["events_per_second"]:
        rows.append(("Rate", rate_text(facts["events_per_second"])))
    if facts["coordinates"] != "int16":
        rows.append(("Coordinates", f"fractional ({facts['coordinates']})"))
    others = {"Frames": "frames", "IMU samples": "imu", "Triggers": "triggers"}
    return rows + [(label, f"{facts[key]:,}") for label, key in others.items() if facts[key]]
