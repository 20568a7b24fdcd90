"""Between lists and the arrays of each framework, which is imported only when asked for."""

from itertools import chain
from typing import Any

from autotok.errors import InputError
from autotok.optional import require
from autotok.tokenizer.options import TensorType

# The module, what to install, and the function that takes a NumPy array.
_FRAMEWORKS = {
    TensorType.PYTORCH: ("torch", "torch", "from_numpy"),
    TensorType.PADDLE: ("paddle", "paddlepaddle", "to_tensor"),
    TensorType.JAX: ("jax.numpy", "jax", "asarray"),
    TensorType.TENSORFLOW: ("tensorflow", "tensorflow", "constant"),
}
_BY_PACKAGE = {"numpy": TensorType.NUMPY, "jaxlib": TensorType.JAX} | {
    module.partition(".")[0]: kind for kind, (module, _, _) in _FRAMEWORKS.items()
}


def tensor_type(value: object) -> TensorType | None:
    kinds = (_BY_PACKAGE.get(cls.__module__.partition(".")[0]) for cls in type(value).__mro__)
    return next(filter(None, kinds), None)


def to_python(value: Any) -> Any:
    """An array or tensor as lists and numbers; anything else as it is."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return value.numpy().tolist() if hasattr(value, "numpy") else value


def to_tensor(name: str, value: Any, kind: TensorType) -> Any:
    if tensor_type(value) is kind:
        return value
    array = _to_array(name, to_python(value) if tensor_type(value) not in (None, TensorType.NUMPY) else value)
    if kind is TensorType.NUMPY:
        return array
    if array.dtype.kind not in "biuf":
        raise InputError(f"The column {name} does not hold numbers, so it cannot be a tensor. Remove it first.")
    module, package, convert = _FRAMEWORKS[kind]
    # Each framework's own constructor would choose these widths.
    if array.dtype == "float64" or (array.dtype == "int64" and kind is TensorType.TENSORFLOW):
        array = array.astype(array.dtype.name.replace("64", "32"))
    return getattr(require(module, f"return_tensors={kind.value!r}", package), convert)(array)


def _to_array(name: str, value: Any) -> Any:
    import numpy as np

    try:
        if name in ("input_ids", "token_type_ids") and value and type(value[0]) is list:
            (width,) = set(map(len, value))
            return np.fromiter(chain.from_iterable(value), np.int64, len(value) * width).reshape(len(value), width)
        array = np.asarray(value)
    except (ValueError, TypeError):
        raise InputError(
            f"The rows of {name} differ in length, so they make no tensor. Pass padding=True, and truncation=True."
        ) from None
    return array if array.size else array.astype(np.int64)
