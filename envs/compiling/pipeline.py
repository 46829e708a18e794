"""Numba's pipeline, without the passes that a function has no use for, and with plain indexing."""

import functools
from types import CodeType, FunctionType
from typing import Any

import numba
from numba.core import ir, typed_passes, types, untyped_passes
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.rewrites import static_getitem
from numba.core.typing.templates import infer, infer_global, make_overload_template

from .cache import HelperCache, cache_for
from .libraries import HelperLibrary, KernelLibrary
from .shortcuts import QuickLower, remembering

_FOR_INNER_FUNCTIONS = (
    untyped_passes.InlineClosureLikes,
    untyped_passes.MakeFunctionToJitFunction,
)
# Code that allocates nothing has no array expressions to fuse and no references to drop.
_FOR_ALLOCATIONS = (typed_passes.NopythonRewrites, typed_passes.IRLegalization)


def register_helper(function: FunctionType, options: dict[str, Any]) -> None:
    """Let compiled code call `function`."""
    options = options | {"pipeline_class": _HelperCompiler, "no_cpython_wrapper": True}
    overload = make_overload_template(function, lambda *_, **__: function, options, False, "never")

    @functools.cache
    def dispatcher() -> Any:
        made = numba.njit(**options)(function)
        made._cache = cache_for(function, HelperCache)
        return made

    class Template(overload):  # type: ignore[misc, valid-type]
        def _get_impl(self, arguments: Any, keywords: Any) -> Any:
            # Numba makes a dispatcher for each caller's flags, so it compiles up to three times.
            return dispatcher(), arguments

    infer_global(function, types.Function(infer(Template)))


@register_pass(mutates_CFG=False, analysis_only=False)
class _PlainIndexing(FunctionPass):  # type: ignore[misc]
    """Drops the test for a negative index from each array access, a fifth of a search's time.

    A literal such as `array[-1]` still counts from the end. A variable that is negative is then an
    overrun, which `NUMBA_BOUNDSCHECK=1` reports.
    """

    _name = "planzoo_plain_indexing"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        for call, signature in list(state.calltypes.items()):
            is_access = isinstance(call, ir.SetItem) or getattr(call, "op", None) == "getitem"
            if is_access and signature and isinstance(signature.args[0], types.Array):
                array, index, *value = signature.args
                del state.calltypes[call]
                state.calltypes[call] = signature.replace(args=(array, _unsigned(index), *value))
        return True


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.BaseTuple.from_types([_unsigned(each) for each in index])
    is_variable = isinstance(index, types.Integer) and not isinstance(index, types.Literal)
    return types.uintp if is_variable else index


@register_pass(mutates_CFG=False, analysis_only=False)
class _LiteralKeys(FunctionPass):  # type: ignore[misc]
    """What is left to do of `NopythonRewrites`: a record's field whose name is an argument."""

    _name = "planzoo_literal_keys"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        for kind in _LITERAL_KEY_REWRITES:
            rewrite = kind(state)
            for label, block in blocks.items():
                if rewrite.match(state.func_ir, block, state.typemap, state.calltypes):
                    blocks[label] = rewrite.apply()
        return True


_LITERAL_KEY_REWRITES = (
    static_getitem.RewriteStringLiteralGetitems,
    static_getitem.RewriteStringLiteralSetitems,
)


@register_pass(mutates_CFG=True, analysis_only=False)
class _QuickLowering(typed_passes.BaseNativeLowering):  # type: ignore[misc]
    _name = "planzoo_lowering"
    lowering_class = QuickLower


class KernelCompiler(Compiler):  # type: ignore[misc]
    library_class: type = KernelLibrary

    def compile_extra(self, function: Any) -> Any:
        self._code = function.__code__
        self.state.typingctx = remembering(self.state.typingctx)
        self.state.library = self.library_class(
            self.state.targetctx.codegen(), function.__qualname__
        )
        self.state.library.enable_object_caching()
        return super().compile_extra(function)

    def define_pipelines(self) -> Any:
        (usual,) = super().define_pipelines()
        is_ours = not self.state.flags.nrt
        unused: tuple[type, ...] = _FOR_ALLOCATIONS if is_ours else ()
        pipeline = PassManager(usual.pipeline_name)
        if not any(isinstance(each, CodeType) for each in self._code.co_consts):
            unused += _FOR_INNER_FUNCTIONS
            # Otherwise every variable's life is analysed again after each pass.
            pipeline._ENFORCING = not is_ours
        for kind, description in usual.passes:
            if kind is typed_passes.NativeLowering:
                pipeline.add_pass(_QuickLowering, description)
            elif kind not in unused:
                pipeline.add_pass(kind, description)
            if is_ours and kind is typed_passes.NoPythonSupportedFeatureValidation:
                pipeline.add_pass(_LiteralKeys)
                pipeline.add_pass(_PlainIndexing)
        pipeline.finalize()
        return [pipeline]


class _HelperCompiler(KernelCompiler):
    library_class = HelperLibrary
