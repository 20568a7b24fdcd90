"""Between lists and the arrays of each framework, which is imported only when asked for."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

from autotok.batch.options import TensorType
from autotok.errors import InputError, InputTypeError
from autotok.optional import require

# The module, what to install, and the function that takes a NumPy array.
_FRAMEWORKS = {
    TensorType.PYTORCH: ("torch", "torch", "from_numpy"),
    TensorType.PADDLE: ("paddle", "paddlepaddle", "to_tensor"),
    TensorType.JAX: ("jax.numpy", "jax", "asarray"),
    TensorType.TENSORFLOW: ("tensorflow", "tensorflow", "constant"),
}
_WHOLE_NUMBERS = ("input_ids", "token_type_ids")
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


def id_list(ids: Any) -> list[Any]:
    """One id, a sequence or a batch of them, or the result of a call, as a list."""
    if type(ids) is list:
        return ids
    if isinstance(ids, Mapping) and "input_ids" in ids:
        ids = ids["input_ids"]
    ids = to_python(ids)
    if isinstance(ids, str | bytes | Mapping):
        raise InputTypeError(f"Expected token ids, and got {ids!r:.60}. For tokens, use convert_tokens_to_string.")
    return list(ids) if isinstance(ids, Iterable) else [ids]


def to_tensor(name: str, value: Any, kind: TensorType) -> Any:
    if tensor_type(value) is kind:
        return value
    if tensor_type(value) not in (None, TensorType.NUMPY):
        value = to_python(value)
    array = _to_array(name, value)
    if kind is TensorType.NUMPY:
        return _ragged(value) if array is None else array
    if array is None:
        raise InputError(
            f"The rows of {name} differ in length, so they make no tensor. Pass padding=True, and truncation=True."
        )
    if array.dtype.kind not in "biuf":
        raise InputError(f"The column {name} does not hold numbers, so it cannot be a tensor. Remove it first.")
    module, package, convert = _FRAMEWORKS[kind]
    # Each framework's own constructor would choose these widths.
    if array.dtype == "float64" or (array.dtype == "int64" and kind is TensorType.TENSORFLOW):
        array = array.astype(array.dtype.name.replace("64", "32"))
    return getattr(require(module, f"return_tensors={kind.value!r}", package), convert)(array)


def _to_array(name: str, value: Any) -> Any:
    """None if the rows differ in length."""
    import numpy as np

    try:
        if name in _WHOLE_NUMBERS and _is_table_of_ints(value):  # quicker than `asarray`
            (width,) = set(map(len, value))
            return np.fromiter(chain.from_iterable(value), np.int64, len(value) * width).reshape(len(value), width)
        array = np.asarray(value)
    except (ValueError, TypeError):
        return None
    return array if array.size else array.astype(np.int64)


def _is_table_of_ints(value: Any) -> bool:
    first = value[0] if type(value) is list and value else None
    return type(first) is list and bool(first) and type(first[0]) is int


def _ragged(rows: Any) -> Any:
    """An array of arrays, as in transformers: datasets and Ray take it as a column."""
    import numpy as np

    arrays = (_to_array("", row) for row in rows)
    return np.fromiter((_ragged(row) if a is None else a for row, a in zip(rows, arrays, strict=True)), object)
