"""Choose a backend and a precision that pass the golden check on this device."""

import logging
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from gazerig.backends.base import Options, Runner
from gazerig.bundle import Bundle, Precision, check_golden
from gazerig.bundle.golden import Arrays
from gazerig.errors import GazeError
from gazerig.geometry import Floats

# Backends, and each one's precisions, from fastest to slowest. A CPU computes the fp16 variant in
# fp32, so there it is no faster. Under torch, int8 shrinks only the head, which gains too little
# to be worth its drift unasked.
PREFERENCE: dict[str, tuple[Precision, ...]] = {
    "tensorrt": ("int8", "fp16", "fp32"),
    "torch": ("fp16", "int8", "fp32"),
    "openvino": ("int8", "fp32", "fp16"),
}
CPU_BACKEND = "openvino"

_log = logging.getLogger("gazerig")


@dataclass(frozen=True)
class Choice:
    backend: str
    precision: Precision
    runner: Runner
    golden_error_deg: float


def unavailable(backend: str) -> str | None:
    """Why a backend cannot run here, and the mend; None if it can."""
    return import_module(f"{__name__}.{backend}").unavailable()


def usable_backends(backend: str) -> list[str]:
    """The named backend, or for `auto` all that run here, fastest first."""
    if backend != "auto" and backend not in PREFERENCE:
        raise GazeError(f"There is no backend {backend!r}. Choose auto, {', '.join(PREFERENCE)}.")
    reasons = {name: unavailable(name) for name in PREFERENCE if backend in ("auto", name)}
    usable = [name for name, reason in reasons.items() if reason is None]
    if not usable:
        lines = [f"The {name} backend cannot run here: {why}" for name, why in reasons.items()]
        raise GazeError("\n".join(lines))
    return usable


def open_runner(bundle: Bundle, backend: str, precision: Precision, options: Options) -> Runner:
    """A runner that has not been checked."""
    return import_module(f"{__name__}.{backend}").Runner(bundle, precision, options)


def choose(bundle: Bundle, backend: str, precision: str, options: Options) -> Choice:
    """The fastest match that passes the golden check. Only `auto` ever falls back."""
    variants = bundle.manifest.variants
    if precision != "auto" and precision not in variants:
        raise GazeError(
            f"{bundle.folder} has no {precision!r} variant. Choose auto, {', '.join(variants)}; "
            "int8 is made by `gazerig export --int8 IMAGES`."
        )
    candidates = [
        (name, variant)
        for name in usable_backends(backend)
        for variant in PREFERENCE[name]
        if precision in ("auto", variant) and bundle.has_graph(variant, gpu=name != CPU_BACKEND)
    ]
    if not candidates:
        raise GazeError(
            f"{bundle.folder} has no {precision} graph for the {backend} backend, as it drifted "
            "too far. Choose another precision, or export with a larger --max-drift-deg."
        )
    for name, variant in candidates[:-1]:
        # A damaged file is refused, never passed over.
        bundle.graph(variant, gpu=name != CPU_BACKEND)
        try:
            return _checked(bundle, name, variant, options)
        except GazeError as error:
            _log.warning("Not using %s in %s: %s", name, variant, error)
    return _checked(bundle, *candidates[-1], options)


def _checked(bundle: Bundle, backend: str, precision: Precision, options: Options) -> Choice:
    runner = open_runner(bundle, backend, precision, options)

    def run(inputs: Arrays) -> Floats:
        if options.rgb and "images" in inputs:
            inputs = {**inputs, "images": np.ascontiguousarray(inputs["images"][..., ::-1])}
        return runner.run(inputs)

    try:
        return Choice(backend, precision, runner, check_golden(bundle, precision, run))
    except BaseException:
        runner.close()
        raise
