"""gpu-discrim info"""

from typing import Any

import typer

from .. import __version__
from ..errors import BackendError
from .output import print_json
from .shared import AsJson


def info(as_json: AsJson = False) -> None:
    """Show the backends and devices found, and how to get a missing one."""
    from importlib.util import find_spec

    from ..scheduling.cluster import DASK_REMEDY
    from ..scheduling.hardware import BACKENDS, choose_hardware

    backends: dict[str, dict[str, Any]] = {}
    for name in BACKENDS:
        try:
            hardware = choose_hardware(name)
        except BackendError as error:
            backends[name] = {"available": False, "detail": str(error), "devices": []}
        else:
            devices = [
                {"index": device.number, "name": device.name, "free_memory": device.free_memory}
                for device in hardware.devices
            ]
            backends[name] = {"available": True, "detail": str(hardware), "devices": devices}
    automatic, has_dask = choose_hardware("auto").backend, find_spec("distributed") is not None
    if as_json:
        print_json(
            {"version": __version__, "auto": automatic, "backends": backends, "dask": has_dask}
        )
        return
    typer.echo(f"gpu-discrim {__version__}. For a long search, auto chooses {automatic}.")
    for name, facts in backends.items():
        typer.echo(f"{name:<6} {'ready' if facts['available'] else 'missing':<8} {facts['detail']}")
        for device in facts["devices"]:
            free = f"{device['free_memory'] / 1e9:.1f} GB free"
            typer.echo(f"{'':<15} device {device['index']}: {device['name']}, {free}")
    typer.echo("dask   ready" if has_dask else f"dask   missing  For clusters only. {DASK_REMEDY}")
