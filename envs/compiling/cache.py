"""The disk cache: machine code for kernels, and LLVM's bitcode for the helpers that they share.

Files are named by content, so none is ever stale and no two processes race for an index. A damaged
file or a full disk costs a compilation, never the run.
"""

import contextlib
import functools
import hashlib
import pickle
import warnings
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba.core import serialize, types
from numba.core.caching import FunctionCache, NullCache
from numba.core.compiler import compile_result

from .libraries import HelperLibrary

_PACKAGE = f"{__name__.partition('.')[0]}."
_PORTABLE = (types.Number, types.Boolean, types.NoneType, types.Array, types.Record, types.Omitted)


def digest_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def entry_digest(signature: Any, *parts: object) -> str:
    """Of all that compiled code depends on, given its function's digest among `parts`."""
    layout = [_layout(argument) for argument in signature]
    return digest_of(parts, layout, numba.config.BOUNDSCHECK, _own_digest())


def _layout(argument: Any) -> object:
    members = [_layout(each) for each in getattr(argument, "types", ())]
    return str(argument), getattr(argument, "fields", ()) if members else (), members


@functools.cache
def _own_digest() -> str:
    """Cached code is also stale when the way that we compile it changes."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    return digest_of(numba.__version__, sources)


def _is_portable(kind: Any) -> bool:
    """Whether it is the same type once unpickled elsewhere. A class of a script's isn't."""
    if isinstance(kind, types.BaseTuple):
        is_ours = getattr(kind, "instance_class", _is_portable).__module__.startswith(_PACKAGE)
        return is_ours and all(map(_is_portable, kind))
    return isinstance(kind, _PORTABLE) or type(kind).__module__.startswith(_PACKAGE)


def cache_for(function: FunctionType, kind: type) -> Any:
    try:
        return kind(function)
    except RuntimeError:  # Numba found no folder
        _warn_uncached()
        return NullCache()


class KernelCache(FunctionCache):  # type: ignore[misc]
    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # Numba adds a pickle of the closure, which differs between processes. The name covers it.
        return signature, codegen.magic_tuple()

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a cut-off file can raise nearly anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception:  # a damaged index that couldn't be replaced is read again here
            _warn_uncached()


class HelperCache(FunctionCache):  # type: ignore[misc]
    """Spares each further kernel, in any process, the typing and lowering of what it calls."""

    def __init__(self, function: FunctionType) -> None:
        super().__init__(digest_of)  # the folder is ours, since a user's function may have no file
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            entry = pickle.loads(self._file(signature).read_bytes())
            code, description, environment, call = entry
            library = HelperLibrary.from_bitcode(context.codegen(), description.qualname, *code)
        except Exception:  # most often, there is no such file
            return None
        return compile_result(
            typing_context=context.typing_context,
            target_context=context,
            entry_point=context.get_executable(library, description, environment),
            library=library,
            signature=call,
            objectmode=False,
            lifted=(),
            fndesc=description,
            environment=environment,
        )

    def save_overload(self, signature: Any, compiled: Any) -> None:
        library, description = compiled.library, compiled.fndesc
        kinds = (compiled.signature.return_type, *compiled.signature.args)
        if library.is_live or library.has_dynamic_globals or not all(map(_is_portable, kinds)):
            return
        description.typemap = description.calltypes = None
        code = library.bitcode(), library.names
        entry = (code, description, compiled.environment, compiled.signature)
        with contextlib.suppress(Exception):  # the kernel's own save gives the warning
            self._impl.locator.ensure_cache_path()
            with self._cache_file._open_for_write(str(self._file(signature))) as file:
                file.write(serialize.dumps(entry))

    def _file(self, signature: Any) -> Path:
        machine = numba.core.registry.cpu_target.target_context.codegen().magic_tuple()
        digest = entry_digest(signature, self._function.__qualname__, machine)
        return Path(self.cache_path, f"{self._function.__name__.strip('<>')}_{digest}.nbh")


@functools.cache
def _warn_uncached() -> None:
    warnings.warn(
        "planzoo can't write its cache of compiled code, so every process compiles afresh; "
        "set NUMBA_CACHE_DIR to a writable folder",
        stacklevel=2,
    )
