"""What happens to LLVM's code: little for a helper, and one full optimisation for a kernel.

Numba would optimise each helper and emit machine code for it, and then do both again inside every
caller up the chain. Helpers are never called from Python, so the kernel's one pass is enough.
"""

import contextlib
from typing import Any, Self

import llvmlite.binding as llvm
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary


class KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.names: set[str] = set()
        """Of the functions and globals, linked ones included. Asking LLVM for them is slow."""

    def add_ir_module(self, module: Any) -> None:
        self.names.update(module.globals)
        parsed = llvm.parse_assembly(cgutils.normalize_ir_text(str(module)))
        parsed.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:  # Numba would set the passes up for those too
                passes, builder = self._codegen._function_pass_manager()
                passes.run(parsed.get_function(function.name), builder)
        self._final_module.link_in(parsed)

    def add_linking_library(self, library: Any) -> None:
        super().add_linking_library(library)
        if not hasattr(library, "names"):  # one of Numba's own
            module = library._final_module
            library.names = {each.name for each in (*module.functions, *module.global_variables)}
        self.names |= library.names

    def _finalize_dynamic_globals(self) -> None:
        self._dynamic_globals = self._mentions("numba.dynamic.globals")

    def _mentions(self, *prefixes: str) -> list[str]:
        return [name for name in self.names if name.startswith(prefixes)]


class HelperLibrary(KernelLibrary):
    """Stops once it is linked, unless it calls Python, as `print` does, and so needs to be live."""

    is_live = False

    @classmethod
    def from_bitcode(cls, codegen: Any, name: str, bitcode: bytes, names: set[str]) -> Self:
        library = cls(codegen, name)
        library._final_module = llvm.parse_bitcode(bitcode)
        library.names, library._finalized = names, True
        return library

    def bitcode(self) -> bytes:
        # Numba numbers its own functions as it meets them, so another process's may clash.
        for name in self._mentions("_ZN5numba"):
            with contextlib.suppress(NameError):  # it was inlined, or isn't called
                self._final_module.get_function(name).linkage = "internal"
        return bytes(self._final_module.as_bitcode())

    @property
    def codegen(self) -> Any:
        return self._codegen if self.is_live else _NoEngine(self._codegen)

    def _optimize_final_module(self) -> None:
        self.is_live = bool(self._mentions("Py", "numba_gil"))
        if self.is_live:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if self.is_live:
            super()._finalize_final_module()
        else:
            self._finalize_dynamic_globals()
            self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return int(super().get_pointer_to_function(name)) if self.is_live else 0


class _NoEngine:
    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)

    def set_env(self, name: str, environment: Any) -> None:
        """Only code that calls back into Python reads its environment."""
