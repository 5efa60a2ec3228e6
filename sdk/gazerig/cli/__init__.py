"""The `gazerig` command. Each public module here defines one `command`, named after the module."""

import pkgutil
import sys
from importlib import import_module

import typer

from gazerig import __version__
from gazerig.errors import GazeError

_EXPORT_EXTRA = {"h5py", "huggingface_hub", "matplotlib", "moderngl", "onnx", "torch"}


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(__version__)
        raise typer.Exit


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def gazerig(
        version: bool = typer.Option(
            False, "--version", callback=_show_version, help="Print the version."
        ),
    ) -> None:
        """Where a person is looking, from one or more cameras, on the device."""

    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            app.command(module.name)(import_module(f"{__name__}.{module.name}").command)
    return app


def main() -> None:
    try:
        build_app()(prog_name="gazerig")
    except GazeError as error:
        sys.exit(f"gazerig: {error}")
    except ModuleNotFoundError as error:
        if error.name not in _EXPORT_EXTRA:
            raise
        sys.exit(
            f"gazerig: this command needs {error.name}. "
            'Run `pip install ".[export]"` in the gazerig checkout.'
        )
