"""Imports a file of subjects for the core, and prepares a worker to run them."""

import contextlib
import functools
import importlib
import io
import platform
import sys
import traceback
from pathlib import Path
from types import ModuleType

from ._adapter import Adapter
from ._compiling import watch_for_compilers
from ._subject import description_of


def _import(file: Path) -> ModuleType:
    """As pytest does by default: within its package, whose parent folder joins the path."""
    root = file.parent
    while (root / "__init__.py").exists() and root != root.parent:
        root = root.parent
    sys.path.insert(0, str(root))
    parts = file.relative_to(root).with_suffix("").parts
    name = ".".join(part for part in parts if part != "__init__")
    try:
        # Standard output may be wanted for a report.
        with contextlib.redirect_stdout(sys.stderr):
            module = importlib.import_module(name)
    except BaseException as error:
        traceback.print_exc()
        raise ImportError(f"importing it raised {type(error).__name__}: {error}") from None
    if Path(getattr(module, "__file__", None) or name).resolve() != file.resolve():
        raise ImportError(f"another module is named {name}: rename the file")
    return module


@functools.cache
def _adapters(file: Path, on_gpu: bool) -> list[Adapter]:
    found = map(description_of, dict.fromkeys(filter(description_of, vars(_import(file)).values())))
    adapters = [Adapter(description, on_gpu) for description in found if description]
    if not adapters:
        raise ImportError("there is no subject: decorate a function with @warpcheck.subject")
    try:
        importlib.import_module("torch")
    except ImportError as error:
        raise ImportError(f"subjects are given torch tensors, but: {error}") from None
    return adapters


@functools.cache
def _prepare_worker(on_gpu: bool) -> None:
    import torch

    # A finding shows what was printed, also where the process then dies.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    # A fork has lost the threads of its parent's pool.
    torch.set_num_threads(1)
    if "torch._dynamo" in sys.modules:
        # Past these, torch.compile would run the function uncompiled, and that would be checked.
        limits = sys.modules["torch._dynamo"].config
        limits.recompile_limit = limits.accumulated_recompile_limit = 1 << 30
    if on_gpu:
        if not torch.backends.cuda.is_built():
            raise RuntimeError(
                "this PyTorch has no CUDA: install one that has, or use --target host"
            )
        # Now, and not within the time limit of a launch.
        torch.cuda.init()
    watch_for_compilers()


def load(file: str, on_gpu: bool, is_worker: bool) -> list[Adapter]:
    adapters = _adapters(Path(file).resolve(), on_gpu)
    if is_worker:
        _prepare_worker(on_gpu)
    return adapters


def versions() -> str:
    """For a finding's environment."""
    names = [name for name in ("torch", "triton") if name in sys.modules]
    libraries = [f"{name} {sys.modules[name].__version__}" for name in names]
    return ", ".join([f"Python {platform.python_version()}", *libraries])
