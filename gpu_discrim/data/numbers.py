"""Arrays from a device, brought to where NumPy can read them."""

from typing import Any


def on_host(array: Any) -> Any:
    """CuPy refuses the implicit copy that NumPy would ask for."""
    return array.get() if hasattr(array, "__cuda_array_interface__") else array
