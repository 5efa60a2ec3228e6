"""Checks and times this checkout on a GPU, with neither OpenVINO nor a network.

    python benchmarks/gpu/check.py [--out FOLDER] [--only tests sanitizer head predict]

It builds the extension in a scratch folder, so gazerig need not be installed. It needs nvcc,
CMake, pybind11, pytest, Hypothesis, torch, onnx, cuda-bindings and gazerig's other dependencies;
TensorRT and compute-sanitizer are used where present. It exits non-zero if a stage fails.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pybind11
import summary
from turns import READY, RESULT, WAITS

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
KEPT = "GAZERIG_REFERENCE_BUNDLES"
STAGES = "tests", "sanitizer", "head", "predict"
NETWORKS = "rotmv_resnet50", "geddnet"
BATCHES = "1", "8", "64"
PYTEST = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]


class Session:
    def __init__(self, scratch: Path, out: Path) -> None:
        self.scratch, self.out = scratch, out
        self.started = time.monotonic()
        self.stages: dict[str, str] = {}
        self.results: list[dict] = []
        paths = [
            scratch / "site",
            ROOT / "export",
            ROOT / "tests",
            os.environ.get("PYTHONPATH", ""),
        ]
        self.environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, paths)),
            "GAZERIG_CACHE": str(scratch / "cache"),
            KEPT: os.environ.get(KEPT, str(scratch)),
            "OMP_NUM_THREADS": "2",
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
        }

    def start(self, command: list, **environment: str) -> subprocess.Popen:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(
            command, cwd=ROOT, env=self.environment | environment, text=True, **pipes
        )

    def finish(self, name: str, process: subprocess.Popen, earlier: str = "") -> bool:
        output = earlier + process.communicate("\n")[0]
        lines = output.splitlines()
        self.results += [json.loads(x.removeprefix(RESULT)) for x in lines if x.startswith(RESULT)]
        self.stages[name] = "FAILED" if process.returncode else "ok"
        with (self.out / "log.txt").open("a") as log:
            log.write(f"==== {name}: {self.stages[name]}\n{output}\n")
        print(f"{time.monotonic() - self.started:4.0f} s  {name}: {self.stages[name]}", flush=True)
        return not process.returncode

    def run(self, name: str, command: list, **environment: str) -> bool:
        return self.finish(name, self.start(command, **environment))

    def prepare(self, name: str, script: str, *arguments: str) -> tuple[str, subprocess.Popen, str]:
        """Runs a benchmark up to the point where it needs the GPU to itself."""
        process = self.start([sys.executable, HERE / script, *arguments], **{WAITS: "1"})
        output = ""
        for line in process.stdout:
            output += line
            if line.strip() == READY:
                break
        return name, process, output

    def test(self, name: str, file: str, *options: str) -> None:
        report = self.scratch / f"{name}.xml"
        options += (f"--junitxml={report}", "-o", "junit_family=legacy")
        self.run(name, [*PYTEST, f"tests/gpu/{file}", *options])
        self.results += summary.from_junit(name, report)

    def build(self) -> bool:
        build, site = self.scratch / "build", self.scratch / "site"
        settings = {
            "GAZERIG_CUDA": "ON",
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_CUDA_ARCHITECTURES": os.environ.get("CUDAARCHS", "native"),
            "Python_EXECUTABLE": sys.executable,
            "pybind11_DIR": pybind11.get_cmake_dir(),
        }
        defines = [f"-D{name}={value}" for name, value in settings.items()]
        return (
            self.run("configure", ["cmake", "-S", "cpp_ext", "-B", build, *defines])
            and self.run("compile", ["cmake", "--build", build, "--parallel"])
            and self.run("install", ["cmake", "--install", build, "--prefix", site])
            and self.run("find the GPU", [sys.executable, HERE / "machine.py"])
        )

    def export(self, network: str) -> bool:
        command = [sys.executable, "-m", "gpu.reference_bundles", network]
        return self.run(
            f"export {network}", command, OMP_NUM_THREADS=str(max(1, os.cpu_count() // 2))
        )


def predict_cases(backends: list[str]) -> list[tuple[str, ...]]:
    paper, baselines = (
        NETWORKS[0],
        ["compile-plain", *["tensorrt-plain"] * ("tensorrt" in backends)],
    )
    cases = [(paper, "compile-batched", "fp16", batch) for batch in BATCHES]
    for network in NETWORKS:
        batches = [(batch,) for batch in BATCHES] if network == paper else [BATCHES]
        cases += [(network, way, "fp16", *some) for way in baselines for some in batches]
        cases += [(network, backend, "fp16", *BATCHES) for backend in backends]
        cases += [(network, "tensorrt", "int8", *BATCHES)] * ("tensorrt" in backends)
    return cases


def check(session: Session, stages: list[str], jobs: int) -> None:
    ignored = shutil.ignore_patterns("*.so", "__pycache__")
    shutil.copytree(ROOT / "sdk", session.scratch / "site", ignore=ignored)
    with ThreadPoolExecutor(jobs) as pool:
        exports = pool.map(session.export, NETWORKS if {"tests", "predict"} & set(stages) else ())
        if not all([session.build(), *exports]):
            return

        backends = session.results[0]["backends"]
        session.environment["GAZERIG_GPU_BACKENDS"] = " ".join(backends)
        checks = []
        if "tests" in stages:
            checks += [(session.test, "kernel", "test_kernel_on_gpu.py")]
            for name in backends:
                for part in ("parity", "callers"):
                    chosen = name if name == "tensorrt" else "torch and not tensorrt"
                    checks += [
                        (session.test, f"{part} {name}", f"test_{part}_on_gpu.py", "-k", chosen)
                    ]
        if "sanitizer" in stages and shutil.which("compute-sanitizer"):
            for tool in ("memcheck", "racecheck", "initcheck", "synccheck"):
                command = ["compute-sanitizer", "--error-exitcode=1", f"--tool={tool}", *PYTEST]
                command += ["tests/gpu/test_kernel_on_gpu.py", "-k", "odd or long"]
                checks += [(session.run, tool, command)]
        elif "sanitizer" in stages:
            session.stages["compute-sanitizer"] = "not installed"

        benchmarks = [("head", "head.py")] * ("head" in stages)
        if "predict" in stages:
            benchmarks += [
                (" ".join(case), "predict.py", *case) for case in predict_cases(backends)
            ]
        waves = [benchmarks[i : i + jobs] for i in range(0, len(benchmarks), jobs)]
        for wave in waves or [[]]:
            waiting = [pool.submit(session.prepare, *benchmark) for benchmark in wave]
            for running in [pool.submit(*one) for one in checks]:
                running.result()
            checks = []
            for prepared in [future.result() for future in waiting]:
                session.finish(*prepared)
    if "tests" in stages:
        session.test("full GPU", "test_callers_on_gpu.py", "-k", "full_gpu")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--out", type=Path, default=Path("build/gpu-check"))
    parser.add_argument("--only", nargs="+", choices=STAGES, default=STAGES)
    memory_gb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 10**9
    jobs = max(1, min(2 * os.cpu_count(), memory_gb // 4))
    parser.add_argument("--jobs", type=int, default=jobs, help="processes at a time")
    arguments = parser.parse_args()
    out = arguments.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    (out / "log.txt").write_text("")
    with tempfile.TemporaryDirectory() as scratch:
        session = Session(Path(scratch), out)
        check(session, arguments.only, arguments.jobs)
    record = {"stages": session.stages, "results": session.results}
    (out / "results.json").write_text(json.dumps(record, indent=1))
    print(summary.tables(session.results))
    print(f"{time.monotonic() - session.started:.0f} s. The log and all figures are in {out}.")
    if failed := [name for name, state in session.stages.items() if state == "FAILED"]:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
