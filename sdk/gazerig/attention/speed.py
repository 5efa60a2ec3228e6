"""A vehicle's speed over time, from a CSV file."""

import csv
import io
import math
import re
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from gazerig.errors import GazeError
from gazerig.files import PathLike, read_text
from gazerig.geometry import Floats

MAX_BYTES = 64 * 2**20
MAX_KMH = 500.0
_MAX_TITLE_ROWS = 20
_HELD_PAST_ENDS_S = 2.0

# Headings, without case, spaces and punctuation, and what turns their unit into ours.
_TO_SECONDS = {"times": 1.0, "timesec": 1.0, "timeseconds": 1.0, "timems": 1e-3}
_TO_KMH = {
    "speedkmh": 1.0,
    "speedkph": 1.0,
    "speedmph": 1.609344,
    "speedms": 3.6,
    "speedmps": 3.6,
}


@dataclass(frozen=True, eq=False)
class SpeedLog:
    times_s: Floats  # (N,), rising, on the clock of the rays
    speeds_kmh: Floats  # (N,)

    def at(self, time_s: ArrayLike) -> Floats:
        """Interpolated; NaN, which the timers take as fast, well outside the log."""
        times_s = np.asarray(time_s, float)
        outside_s = np.maximum(self.times_s[0] - times_s, times_s - self.times_s[-1])
        speeds_kmh = np.interp(times_s, self.times_s, self.speeds_kmh)
        return np.where(outside_s > _HELD_PAST_ENDS_S, np.nan, speeds_kmh)

    @classmethod
    def load(cls, path: PathLike) -> "SpeedLog":
        """Needs the columns `time_s` and `speed_kmh`, or others that name their unit."""
        text = read_text(path, MAX_BYTES)
        try:
            lines, (times_s, speeds_kmh) = _read_columns(text, path)
        except csv.Error as error:
            raise GazeError(f"{path} is not a CSV file: {error}.") from error
        if (backwards := np.diff(times_s) < 0).any():
            row = int(backwards.argmax()) + 1
            raise GazeError(
                f"{path}, line {lines[row]}: time goes back from {times_s[row - 1]:g} s to "
                f"{times_s[row]:g} s. Sort the rows by time, and use no thousands separator."
            )
        if (wild := np.abs(speeds_kmh) > MAX_KMH).any():
            row = int(wild.argmax())
            raise GazeError(
                f"{path}, line {lines[row]}: {speeds_kmh[row]:g} km/h is no road speed. "
                "Check the column's unit, or leave the cell empty."
            )
        return cls(times_s, speeds_kmh)


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _find_header(text: str, path: PathLike) -> tuple[str, int, list[str]]:
    """The delimiter, how many rows precede the data, and the headings' keys."""
    for delimiter in ",;\t":
        rows = csv.reader(io.StringIO(text[:65536], newline=""), delimiter=delimiter)
        for number, row in enumerate(islice(rows, _MAX_TITLE_ROWS), 1):
            keys = [_key(heading) for heading in row]
            counts = [sum(key in units for key in keys) for units in (_TO_SECONDS, _TO_KMH)]
            if counts == [1, 1]:
                return delimiter, number, keys
            if min(counts):
                raise GazeError(f"{path}, line {number}: two columns give time or speed. Keep one.")
    raise GazeError(
        f"{path} has no header row that names a time and a speed with their units. Call the "
        "columns time_s (or time_ms) and speed_kmh (or speed_mph, speed_mps)."
    )


def _read_columns(text: str, path: PathLike) -> tuple[list[int], Floats]:  # lines, (2, N)
    delimiter, skipped, keys = _find_header(text, path)
    columns, factors = zip(
        *(
            (i, units[k])
            for units in (_TO_SECONDS, _TO_KMH)
            for i, k in enumerate(keys)
            if k in units
        ),
        strict=True,
    )
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    lines, values = [], []
    marks: set[str] = set()
    for row in islice(rows, skipped, None):
        if "".join(row[len(keys) :]).strip():
            raise GazeError(
                f"{path}, line {rows.line_num} has {len(row)} cells under {len(keys)} headings. "
                "With decimal commas, separate the cells with semicolons."
            )
        cells = [row[i].strip() if i < len(row) else "" for i in columns]
        if not cells[1] or _key(cells[1]) == keys[columns[1]]:
            continue
        marks.update(mark for mark in ".," if mark in cells[0] or mark in cells[1])
        if len(marks) > 1:
            raise GazeError(
                f"{path}, line {rows.line_num}: the numbers use both `.` and `,`, so one may "
                "separate thousands. Save them with one decimal mark and no other separator."
            )
        lines.append(rows.line_num)
        values.append([_number(cell, rows.line_num, path) for cell in cells])
    if not values:
        raise GazeError(f"{path} has a header but no row with a speed.")
    return lines, (np.array(values) * factors).T


def _number(cell: str, line: int, path: PathLike) -> float:
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise GazeError(f"{path}, line {line}: {cell[:40]!r} is not a number. Give plain numbers.")
    return number
