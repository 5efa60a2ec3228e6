"""The examples, on their rendered recordings, with the built-in model."""

import runpy

from simulated_gaze import EXAMPLES


def printed(capsys, program, *arguments):
    runpy.run_path(str(EXAMPLES / program))["main"](*arguments)
    return [line.split() for line in capsys.readouterr().out.splitlines()]


def test_the_kiosk_takes_the_order_that_was_rendered(capsys):
    sources = [str(path) for path in sorted(EXAMPLES.glob("kiosk/cam?.mp4"))]
    order = [words[2] for words in printed(capsys, "kiosk/kiosk.py", sources) if words[1] == "s"]
    assert order == ["Espresso", "Croissant", "Apple", "Pay"]


def test_the_driver_monitor_calibrates_and_warns_of_the_lap_and_the_closed_eyes(capsys):
    lines = printed(capsys, "driver_monitor/monitor.py")
    assert [words[2] for words in lines[:2]] == ["calibrating", "ready"]
    warned_s = {words[3]: float(words[0]) for words in lines[2:]}
    assert list(warned_s) == ["long_glance", "microsleep"]
    assert 3 <= warned_s["long_glance"] - 41.2 <= 3.5 and 1 <= warned_s["microsleep"] - 48.7 <= 1.6
