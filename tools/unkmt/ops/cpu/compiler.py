"""From LLVM's intermediate code to a function in memory, through a cache on disk."""

import hashlib
import os
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import llvmlite
from llvmlite import binding, ir

_lock = threading.Lock()


class Processor(NamedTuple):
    triple: str
    name: str
    features: str
    lanes: int  # floats in a vector register
    registers: int


@cache
def processor() -> Processor:
    """This one, or the lesser one that NUMBA_CPU_NAME names, such as `haswell`."""
    triple, held_to = binding.get_process_triple(), os.environ.get("NUMBA_CPU_NAME")
    name = held_to or binding.get_host_cpu_name()
    if not triple.startswith("x86"):
        return Processor(triple, name, "", 4, 32)
    features = "" if held_to else binding.get_host_cpu_features().flatten()
    lanes, registers = (16, 32) if "+avx512f" in features else (8, 16)
    return Processor(triple, name, features, lanes, registers)


def target_machine(target: Processor) -> binding.TargetMachine:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    return binding.Target.from_triple(target.triple).create_target_machine(
        target.name, target.features, jit=True
    )


def object_code(source: str, machine: binding.TargetMachine) -> bytes:
    module = binding.parse_assembly(source)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    tuning = binding.create_pipeline_tuning_options(speed_level=1)
    tuning.loop_unrolling = tuning.loop_vectorization = False  # the kernels do their own
    passes = binding.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return machine.emit_object(module)


def _cached(source: str, target: Processor) -> bytes:
    """A file is the code's hash, then the code. With nowhere to write, compile every time."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "unkmt", "kernels")
    path = folder / hashlib.sha256(f"{llvmlite.__version__}{target}{source}".encode()).hexdigest()
    with suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[32:]).digest() == stored[:32]:
            return stored[32:]
    code = object_code(source, target_machine(target))
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=folder, delete=False) as file:
            file.write(hashlib.sha256(code).digest() + code)
        Path(file.name).replace(path)
    return code


def load(module: ir.Module) -> int:
    """The address of the module's function `main`, which stays valid until the process ends."""
    with _lock:
        target = processor()
        engine = binding.create_mcjit_compiler(binding.parse_assembly(""), target_machine(target))
        engine.add_object_file(binding.ObjectFileRef.from_data(_cached(str(module), target)))
        engine.finalize_object()
        address = engine.get_function_address("main")
        engine.detach()
        return address


@cache
def kernel(write: Callable[..., ir.Module], *arguments: Hashable) -> int:
    """The address of what `write(*arguments)` describes."""
    return load(write(*arguments))
