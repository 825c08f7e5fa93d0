"""The shots inside what Qiskit, Cirq, PennyLane and Braket hand out, or save as JSON.

None of them is imported: an object is known by the package that its class comes from.
"""

import base64
import io
import re
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError
from mpsqcnn.experiment.outcomes import SOURCES, Shots, wrong_width
from mpsqcnn.experiment.shadows import Shadows, digits
from mpsqcnn.experiment.text_tables import read_table

_HOLDERS = (
    "counts",
    "measurement_counts",
    "measurementcounts",
    "samples",
    "memory",
    "measurements",
)
_MAX_UNPACKED = 2**27  # bytes, of one array in a result of IBM's


def unpacked(data: Any, width: int) -> Shots | Shadows:
    """`width` is the number of bits that the network measures."""
    if isinstance(data, Shots | Shadows):
        return data
    packages = {kind.__module__.split(".")[0] for kind in type(data).__mro__}
    source = next((name for name in SOURCES if name in packages), None)
    if source == "pennylane" and hasattr(data, "recipes"):
        return Shadows(data.bits, data.recipes)
    if "pandas" in packages:
        if data.ndim == 1:
            raise InputError(
                "give a Series of counts as .to_dict(), and one of shots as .to_list()"
            )
        named = any(isinstance(name, str) for name in data.columns)
        return read_table(data.to_csv(index=False, header=named), width)
    try:
        found = _plain(_inside(data, source), width)
    except InputError:
        raise
    except (AttributeError, LookupError, MemoryError, TypeError, ValueError, zlib.error) as error:
        raise InputError(
            f"found no counts or samples in this {type(data).__name__} ({error!r})"
        ) from None
    return found._replace(source=source) if source and isinstance(found, Shots) else found


def _inside(data: Any, source: str | None) -> Any:
    if source is None or isinstance(data, dict | np.ndarray):
        return data
    if source == "cirq":
        return _cirq_keys(data.measurements)
    if source == "braket":
        return data.measurements
    if hasattr(data, "to_bool_array"):  # a BitArray
        if data.size > 1:
            raise _several(data.size, "sets of parameters")
        return data.to_bool_array().reshape(data.num_shots, data.num_bits)
    if hasattr(data, "results"):  # a Result
        _only(data.results, "experiments")
        return data.get_counts(0)
    if hasattr(data, "values"):  # a DataBin, whose first register is the rightmost
        return np.hstack([_inside(register, source) for register in data.values()][::-1])
    return _inside(data.data if hasattr(data, "data") else _only(list(data), "circuits"), source)


def _plain(data: Any, width: int) -> Shots | Shadows:
    """Dicts, lists and arrays."""
    if isinstance(data, Mapping):
        return _mapping(data, width)
    if isinstance(data, list | tuple):
        if data and all(hasattr(item, "keys") for item in data):
            return unpacked(_only(data, "experiments"), width)
        if all(map(np.isscalar, data)):
            return Shots(data)
        if len({np.shape(row) for row in data}) > 1:
            raise InputError("the rows of the samples differ in length")
    array = np.asarray(data)
    if array.ndim == 3 and len(array) == 2:  # as `qml.classical_shadow` returns them
        return Shots(array[0], recipes=array[1])
    if array.ndim not in (1, 2):
        raise InputError(
            "expected counts, samples of shape (shots, bits) or Shadows, got "
            + (f"the shape {array.shape}" if array.ndim else f"a {type(data).__name__}")
        )
    return (
        _plain(array.tolist(), width) if data is array and array.dtype == object else Shots(array)
    )


def _mapping(data: Mapping[Any, Any], width: int) -> Shots | Shadows:
    if "cirq_type" in data:
        records = {key: _cirq_record(record) for key, record in data["records"].items()}
        return Shots(_cirq_keys(records), source="cirq")
    if "measuredQubits" in data:
        return _braket_task(data)
    if "results" in data and "backend_name" in data:
        return _qiskit_experiment(_only(data["results"], "experiments"), width)
    if "__type__" in data:
        return Shots(_ibm_registers(data), source="qiskit")
    names = {key.strip().lower(): key for key in data if isinstance(key, str)}
    if "bits" in names and "recipes" in names:
        return Shadows(data[names["bits"]], data[names["recipes"]])
    if holder := next((names[name] for name in _HOLDERS if name in names), None):
        return _plain(data[holder], width)
    return Shots(list(data), list(data.values()))


def _qiskit_experiment(experiment: Mapping[str, Any], width: int) -> Shots:
    """Its keys are hexadecimal, so only the header knows their width."""
    if (slots := (experiment.get("header") or {}).get("memory_slots", width)) != width:
        raise wrong_width("each outcome", slots, width)
    counts = experiment["data"]["counts"]
    keys = [f"{int(key, 16):0{width}b}" if key.startswith("0x") else key for key in counts]
    return Shots(keys, list(counts.values()), "qiskit")


def _braket_task(task: Mapping[str, Any]) -> Shots:
    """Its simulators write each bit as text, and some devices give only frequencies."""
    if task.get("measurements"):
        return Shots(np.asarray(task["measurements"], float), source="braket")
    shares, shots = task["measurementProbabilities"], task["taskMetadata"]["shots"]
    return Shots(list(shares), [round(share * shots) for share in shares.values()], "braket")


def _ibm_registers(data: Mapping[str, Any]) -> Array:
    """From the JSON of qiskit-ibm-runtime's `RuntimeEncoder`."""
    value = data["__value__"]
    if "pub_results" in value:
        return _ibm_registers(_only(value["pub_results"], "circuits"))
    if "data" in value:
        return _ibm_registers(value["data"])
    if "fields" in value:
        return np.hstack([_ibm_registers(value["fields"][n]) for n in value["field_names"][::-1]])
    packed = base64.b64decode(value["array"]["__value__"])
    content = zlib.decompressobj().decompress(packed, _MAX_UNPACKED)
    array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    if array.size > array.shape[-2] * array.shape[-1]:
        raise _several(int(np.prod(array.shape[:-2])), "sets of parameters")
    return np.unpackbits(array.reshape(array.shape[-2:]), axis=1)[:, -value["num_bits"] :]


def _cirq_record(record: Mapping[str, Any]) -> Array:
    shots, repeats, qubits = record["shape"]
    if repeats != 1 or not record["binary"]:
        raise InputError("each of Cirq's keys must be measured once, and on qubits")
    bits = np.unpackbits(np.frombuffer(bytes.fromhex(record["packed_digits"]), np.uint8))
    return bits[: shots * qubits].reshape(shots, qubits)


def _cirq_keys(measurements: Mapping[str, Array]) -> Array:
    """Cirq lists its keys in the order of time, and names a register's bits c_0, c_1, …"""
    keys = list(measurements)
    if len(keys) != 1:
        matches = [re.fullmatch(r"(\D*)([0-9]+)\)?", key) for key in keys]
        if not all(matches) or len({match[1] for match in matches if match}) != 1:
            raise InputError(
                f"the measurement keys {keys} have no evident order: give the bits as one array"
            )
        keys = [match[0] for match in sorted(filter(None, matches), key=lambda m: int(m[2]))]
    return digits("bits", np.hstack([measurements[key] for key in keys]), 1, "0 or 1")


def _only[Item](items: Sequence[Item], what: str) -> Item:
    if len(items) != 1:
        raise _several(len(items), what)
    return items[0]


def _several(count: int, what: str) -> InputError:
    return InputError(f"this result holds {count} {what}: give one at a time")
