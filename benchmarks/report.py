"""Runs the benchmarks, prints their tables as Markdown, and draws the README's chart.

Arguments go to pytest: `python benchmarks/report.py -k voxel` runs a part and draws no chart.
"""

import json
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHART = HERE.parent / "docs" / "speed.png"
OWN_KINDS = ("floor", "numba", "compiled")  # contenders that are compared apart from the rest


@dataclass
class Row:
    medians: dict = field(default_factory=dict)  # milliseconds, by contender
    notes: dict = field(default_factory=dict)

    def fastest(self, wanted):
        return min(((ms, name) for name, ms in self.medians.items() if wanted(name)), default=None)

    def rival(self, kind):
        """The fastest contender of a kind, as (milliseconds, name)."""
        if kind in ("library", "eager"):
            return self.fastest(lambda name: not name.startswith(("pyevdtl", *OWN_KINDS)))
        return self.fastest(lambda name: name.startswith(kind))

    @property
    def slower_of_ours(self):
        return max(ms for name, ms in self.medians.items() if name.startswith("pyevdtl"))


def run_benchmarks(arguments):
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "results.json"
        results.touch()  # stays empty if nothing runs
        options = ["--benchmark-max-time=0.4", "--benchmark-min-rounds=5", "--benchmark-quiet"]
        options += ["-o", "testpaths=benchmarks", f"--benchmark-json={results}"]
        command = [sys.executable, "-m", "pytest", "-q", *options, *arguments]
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C stops pytest, and prints the rest
        status = subprocess.run(command, cwd=HERE.parent, stdout=sys.stderr).returncode
        benchmarks = json.loads(results.read_text() or "{}").get("benchmarks", [])
    tables = defaultdict(lambda: defaultdict(Row))
    for result in benchmarks:
        notes = result["extra_info"]
        if "table" in notes:
            row = tables[notes["table"]][tuple(notes["row"])]
            row.medians[notes["contender"]] = result["stats"]["median"] * 1000
            row.notes = notes
    return tables, status


def milliseconds(value):
    return "" if value is None else f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def comparison_cells(row):
    """Ratios are for the slower of our interfaces. Within 1.5x of the floor, any target is met."""
    ours = row.slower_of_ours
    cells = {name: milliseconds(ms) for name, ms in row.medians.items() if "pyevdtl" in name}
    targets, ratios = row.notes["targets"], {}
    for kind in dict.fromkeys([*targets, "floor"]):
        if not (rival := row.rival(kind)):
            continue
        ratios[kind] = rival[0] / ours
        if kind not in OWN_KINDS:
            cells[f"Fastest {kind}"] = f"{milliseconds(rival[0])} {rival[1]}"
        if kind != "floor":
            cells[f"vs {kind}"] = f"{ratios[kind]:.1f}x"
    if "floor" in ratios:
        cells["Over floor"] = f"{1 / ratios['floor']:.1f}x"
    if "events" in row.notes:
        cells["G events/s"] = f"{row.notes['events'] / ours / 1e6:.1f}"
    met = all(ratios.get(kind, 0) >= target for kind, target in targets.items())
    cells["Target"] = (
        "met" if met else "at floor" if ratios.get("floor", 0) >= 1 / 1.5 else "MISSED"
    )
    return cells


def print_table(title, rows):
    lines = [
        {"Input": key[0], "Case": key[1]}
        | (
            comparison_cells(row)
            if "targets" in row.notes
            else {name: milliseconds(ms) for name, ms in row.medians.items()}
        )
        for key, row in rows.items()
    ]
    columns = list(dict.fromkeys(name for line in lines for name in line))
    simulated = any(row.notes.get("real") is False for row in rows.values())
    print(f"\n## {title} (ms{', simulated events' if simulated else ''})\n")
    print("| " + " | ".join(columns) + " |\n|" + "---|" * len(columns))
    for line in lines:
        print("| " + " | ".join(line.get(name, "") for name in columns) + " |")


def draw_chart(rows):
    import matplotlib.pyplot as plt

    inputs = list(dict.fromkeys(work for work, _ in rows))
    figure, panels = plt.subplots(2, 3, figsize=(12, 5.6), sharey=True, layout="constrained")
    for panel, work in zip(panels.flat, inputs, strict=True):
        cases = {case: row for (name, case), row in rows.items() if name == work}
        series = {
            "fastest library": ([row.rival("library")[0] for row in cases.values()], "#b0b0b0"),
            "Numba loop": ([row.medians["numba"] for row in cases.values()], "#e0a458"),
            "pyevdtl": ([row.slower_of_ours for row in cases.values()], "#1f6fb2"),
        }
        for number, (label, (times, colour)) in enumerate(series.items()):
            places = [index + 0.28 * (number - 1) for index in range(len(cases))]
            bars = panel.barh(places, times, 0.28, color=colour, label=label)
        ratios = [f"{row.rival('library')[0] / row.slower_of_ours:.1f}x" for row in cases.values()]
        panel.bar_label(bars, ratios, padding=3, fontsize=8, color=colour)
        panel.set_yticks(range(len(cases)), cases)
        panel.set(title=work, xlabel="ms", ylim=(len(cases) - 0.4, -0.6))
        panel.spines[["top", "right"]].set_visible(False)
    figure.legend(*panel.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.savefig(CHART, dpi=90)


if __name__ == "__main__":
    tables, status = run_benchmarks(sys.argv[1:])
    for title, rows in tables.items():
        print_table(title, rows)
    if status == 0 and len(sys.argv) == 1:
        draw_chart(tables["Representations"])
    sys.exit(status)
