"""The tables that check.py prints."""

from pathlib import Path
from xml.etree import ElementTree

from rich.console import Console
from rich.table import Table


def from_junit(stage: str, path: Path) -> list[dict]:
    """The counts of a pytest run, and the errors that its tests recorded."""
    if not path.exists():
        return []
    suite = ElementTree.parse(path).getroot()[0]
    counts = {key: int(suite.attrib[key]) for key in ("tests", "skipped", "failures", "errors")}
    return [{"table": "tests", "stage": stage, **counts}] + [
        {
            "table": "parity",
            "case": case.attrib["name"].partition("[")[2][:-1],
            "error": x.get("value"),
        }
        for case in suite.iter("testcase")
        for x in case.iter("property")
    ]


def with_ratios(row: dict, results: list[dict]) -> dict:
    keys = [key for key in ("table", "network", "batch") if key in row]
    peers = [other for other in results if all(other.get(key) == row[key] for key in keys)]
    if row["table"] == "head":
        best = min((x["us"] for x in peers if x["version"].startswith("cuBLAS")), default=0)
        return row | {"x floor": row["us"] / row["floor_us"], "x best cuBLAS": best / row["us"]}
    if row["table"] == "predict":
        times = {x["way"].split()[0]: x["median_ms"] for x in peers}
        baselines = [
            way for way in ("compile-plain", "compile-batched", "tensorrt-plain") if way in times
        ]
        shown = {key: value for key, value in row.items() if key not in ("mean_ms", "calls")}
        return shown | {f"x {way}": times[way] / row["median_ms"] for way in baselines}
    return row


def tables(results: list[dict]) -> str:
    console = Console(width=160, color_system=None)
    with console.capture() as captured:
        for name in dict.fromkeys(row["table"] for row in results):
            if name == "machine":
                console.print(next(row for row in results if row["table"] == name), "")
                continue
            rows = [with_ratios(row, results) for row in results if row["table"] == name]
            rows.sort(key=lambda row: (row.get("network", ""), row.get("batch", 0)))
            columns = list(dict.fromkeys(key for row in rows for key in row if key != "table"))
            table = Table(*columns, title=name, title_justify="left", box=None)
            for row in rows:
                cells = (row.get(column, "") for column in columns)
                table.add_row(*(f"{x:.3f}" if isinstance(x, float) else str(x) for x in cells))
            console.print(table, "")
    return "\n".join(line.rstrip() for line in captured.get().splitlines())
