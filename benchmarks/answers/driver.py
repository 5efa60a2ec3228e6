"""Target-free calibration and the ADDW preset, through the whole pipeline, on infrared renders."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from stage import EXAMPLES, FPS, Stage, Still, arguments, conclude, held, rig_of

from gazerig import Pipeline, Scene, Tracker
from gazerig.attention import Event, Monitor
from gazerig.calibration import RoadCalibrator
from gazerig.calibration.estimate import eye_in_head
from gazerig.calibration.targets import reading
from gazerig.geometry import Floats, direction_from_pitch_yaw

SCENE = Scene.load(EXAMPLES / "driver_monitor" / "cabin.yaml")
RIG_FROM_SCENE = SCENE.scene_from_rig.inverse()
# On the steering column, where the scene places the first camera, and above the centre display.
RIG = rig_of(
    ((0, 0, 0), (0, 0, 1)),
    (RIG_FROM_SCENE.apply([0, 150, 120]), RIG_FROM_SCENE.apply([370, 30, 700])),
)
SPEED_KMH = 55
LOW_ZONES = [zone.name for zone in SCENE.zones if zone.kind == "low"]
_GLANCES = (
    "instruments",
    "centre display",
    "rear-view mirror",
    "driver's window",
    "centre console",
)
# The share of the turn that the head makes: mostly the eyes, and mostly the head.
_STYLES = {"eyes": (0.3, 0.4), "head": (0.7, 0.8)}

Steps = list[tuple[float, Still]]


class Driver:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        # Opposite pairs, or so few poses would have a bias of their own that a real road has not.
        spread = np.radians(stage.random.normal(0, (1.5, 3.5), (8, 2)))
        self.road = [self._at(self._far(sign * angles)) for angles in spread for sign in (1, -1)]
        self.blinks = [replace(still, closure=1.0) for still in self.road[:3]]
        self.glances = [self.at_zone(name, (0.4, 0.7)) for name in _GLANCES]
        self.phone = [self._at(RIG_FROM_SCENE.apply([300, 290, 260])) for _ in range(4)]

    def at_zone(self, name: str, turn: tuple[float, float]) -> Still:
        (zone,) = (zone for zone in SCENE.zones if zone.name == name)
        return self._at(np.concatenate(zone.faces_mm).mean(axis=0), turn)

    def attentive(self, seconds: float) -> list[Still]:
        """About a fifth of the time goes to glances of 0.6 to 1.6 s, with a blink between them."""
        random, steps = self._stage.random, []
        while sum(length for length, _ in steps) < seconds + 5:
            blink = random.integers(len(self.blinks))
            steps += [(random.uniform(0.5, 1.5), self.road[i]) for i in random.integers(16, size=4)]
            steps += [(0.2, self.road[blink]), (0.2, self.blinks[blink]), (0.3, self.road[blink])]
            steps.append((random.uniform(0.6, 1.6), self.glances[random.integers(len(_GLANCES))]))
        return held(steps)[: round(seconds * FPS)]

    def _far(self, angles: Floats) -> Floats:
        return RIG_FROM_SCENE.apply(50_000 * direction_from_pitch_yaw(angles))

    def _at(self, target_mm: Floats, turn: tuple[float, float] = (0.3, 0.7)) -> Still:
        assert SCENE.eye_mm is not None
        return self._stage.still(target_mm, SCENE.eye_mm, turn, 4, RIG_FROM_SCENE.rotation)


def drive(
    stage: Stage, pipeline: Pipeline, learner: RoadCalibrator, clip: Sequence[Still]
) -> tuple[list[Event], Floats]:
    """The warnings, and the model's mean signed error on the road, in degrees."""
    monitor, events, errors = Monitor(SCENE, "addw"), [], []
    for ray, still in zip(stage.track(pipeline, clip), clip, strict=True):
        pipeline.calibration = learner.update(ray, SPEED_KMH)
        events += monitor.update(ray, SPEED_KMH).events
        if (found := reading(ray)) and np.linalg.norm(still.direction) > 10_000:
            errors.append(eye_in_head(still.direction, found[1]) - eye_in_head(*found))
    return events, np.degrees(np.mean(errors, axis=0)) if errors else np.full(2, np.nan)


def main() -> None:
    options = arguments(__doc__, people=6)
    tracker = Tracker(options.model)
    missed_deg, fooled, false_warnings, delays_s = [], [], [], []
    print("| Driver | Offset | Whole bias | Learned in a minute | False warnings | Delays |")
    for index in range(options.people):
        stage = Stage(RIG, 100 + index, options.cache, infrared=True)
        driver, pipeline = Driver(stage), Pipeline(RIG, tracker)
        low = [driver.at_zone(name, turn) for name in LOW_ZONES for turn in _STYLES.values()]

        learner = RoadCalibrator(SCENE.ahead, tracker.manifest)
        drive(stage, pipeline, learner, held([(3, still) for still in driver.phone * 5]))
        fooled.append(learner.status == "ready")

        learner.reset()
        events, bias_deg = drive(stage, pipeline, learner, driver.attentive(60))
        learned_deg = learner.calibration.bias_deg if learner.calibration else np.full(2, np.nan)
        missed_deg.append(np.hypot(*(learned_deg - bias_deg)))
        events += drive(stage, pipeline, learner, driver.attentive(240))[0]
        false_warnings.append(len(events))

        delays = []
        for still in low:
            events, _ = drive(stage, pipeline, learner, held([(2, driver.road[0]), (5, still)]))
            delays.append(next((e.time_s - 2 for e in events if e.kind == "long_glance"), np.inf))
        delays_s += delays
        angles = (f"{p:+.1f}°, {y:+.1f}°" for p, y in (stage.offset_deg, bias_deg, learned_deg))
        cells = index, *angles, false_warnings[-1], " ".join(f"{d:.1f}" for d in delays)
        print("|", " | ".join(map(str, cells)), "|", flush=True)

    print(f"Delays in seconds for {', '.join(LOW_ZONES)}, each by {' and by '.join(_STYLES)}.")
    worst_deg, in_time = np.max(missed_deg), sum(delay <= 3.5 for delay in delays_s)
    conclude(
        {
            f"a minute gives the bias within {worst_deg:.2f}° (mean {np.mean(missed_deg):.2f}°; "
            "1.5° wanted)": worst_deg <= 1.5,
            f"a phone became the road for {sum(fooled)} drivers": not any(fooled),
            f"{in_time} of {len(delays_s)} low glances warn by 3.5 s": in_time == len(delays_s),
            f"{sum(false_warnings)} warnings in five attentive minutes each": not any(
                false_warnings
            ),
        }
    )


if __name__ == "__main__":
    main()
