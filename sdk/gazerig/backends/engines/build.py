"""From an ONNX graph to a serialized engine. With TensorRT-RTX this needs no GPU."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gazerig.backends.engines.library import checked, is_rtx, logger, trt, version
from gazerig.bundle import Bundle, Precision
from gazerig.errors import GazeError

if TYPE_CHECKING:
    from gazerig.backends.cuda.driver import Device

_WORKSPACE_BYTES = 2**30


@dataclass(frozen=True)
class Profile:
    """The lengths of the inputs' first axis that an engine takes, and the one it is tuned for."""

    least: int
    usual: int
    most: int


def profiles(bundle: Bundle, max_views: int) -> list[Profile]:
    """One for a single sample, where latency counts, and one for batches."""
    views = bundle.manifest.views
    return [Profile(min(views), max(views), max(views)), Profile(1, max_views, max_views)]


class Draft:
    """A parsed graph. `edited` replaces the file's content, and still finds its weights there."""

    def __init__(self, graph: Path, edited: bytes | None = None) -> None:
        try:
            self._builder = trt().Builder(logger())
        except TypeError:  # what the bindings make of a null builder
            checked(None, "start on this GPU")
        typed = trt().NetworkDefinitionCreationFlag.STRONGLY_TYPED
        self._network = checked(self._builder.create_network(1 << int(typed)), "make a network")
        # The parser owns the weights until the engine is built.
        self._parser = trt().OnnxParser(self._network, logger())
        if not self._parser.parse(edited or graph.read_bytes(), str(graph.absolute())):
            errors = (self._parser.get_error(i).desc() for i in range(self._parser.num_errors))
            raise GazeError(f"{version()} cannot read {graph}: {' '.join(errors)}")

    def inputs(self) -> Mapping[str, Any]:
        tensors = map(self._network.get_input, range(self._network.num_inputs))
        return {tensor.name: tensor for tensor in tensors}

    def build(
        self, precision: Precision, sizes: Sequence[Profile], device: "Device | None"
    ) -> bytes:
        config = self._builder.create_builder_config()
        # Uncapped, the builder's trials can exhaust a small board, whose GPU shares its memory.
        workspace = min(_WORKSPACE_BYTES, device.memory()[0] // 4) if device else _WORKSPACE_BYTES
        config.set_memory_pool_limit(trt().MemoryPoolType.WORKSPACE, workspace >> 20 << 20)
        if precision == "fp32":
            config.clear_flag(trt().BuilderFlag.TF32)
        if is_rtx() and device is not None:
            config.num_compute_capabilities = 1
            config.set_compute_capability(trt().ComputeCapability.CURRENT, 0)
        for size in sizes:
            profile = self._builder.create_optimization_profile()
            for name, tensor in self.inputs().items():
                rest = tuple(tensor.shape)[1:]
                profile.set_shape(name, *((n, *rest) for n in (size.least, size.usual, size.most)))
            config.add_optimization_profile(profile)
        with _progress(f"Building the {precision} engine") as monitor:
            config.progress_monitor = monitor
            engine = self._builder.build_serialized_network(self._network, config)
        return bytes(checked(engine, f"build the {precision} engine"))


@contextmanager
def _progress(title: str) -> Iterator[Any]:
    """A bar for each running phase on a terminal, or one line elsewhere. Ctrl-C ends the build."""
    from rich.console import Console
    from rich.progress import Progress, TaskID

    console = Console(stderr=True)
    console.print(f"{title} with {version()}. This can take minutes.", markup=False)
    bars = Progress(console=console, transient=True, disable=not console.is_terminal)
    tasks: dict[str, TaskID] = {}
    interrupted = []

    def guarded(update: Any) -> Any:
        def call(*arguments: Any) -> bool:
            try:
                update(*arguments)
            except KeyboardInterrupt as interrupt:
                interrupted.append(interrupt)
            return not interrupted

        return call

    class Monitor(trt().IProgressMonitor):  # type: ignore[misc]
        @guarded
        def phase_start(self, phase: str, parent: str | None, steps: int) -> None:
            tasks[phase] = bars.add_task(phase, total=steps)

        @guarded
        def step_complete(self, phase: str, step: int) -> None:
            if phase in tasks:
                bars.update(tasks[phase], completed=step + 1)

        @guarded
        def phase_finish(self, phase: str) -> None:
            if phase in tasks:
                bars.remove_task(tasks.pop(phase))

    with bars:
        yield Monitor()
    if interrupted:
        raise interrupted[0]
