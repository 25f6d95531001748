"""A short way through Numba's compiler, on which LLVM optimizes a kernel once, after everything has been inlined.

Left to itself, Numba optimizes every function three times and makes machine code of it, and does so again in each of
its callers. That is slow, and it settles how to unroll a loop before a row's width is known.
"""

from typing import Any

from llvmlite import binding, ir
from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import PassManager

from firth.base.collector import collector_paused

# Kernels have no closures, `with` blocks or array expressions, so they need no more of Numba's passes than these.
_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    typed_passes.AnnotateTypes,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    def add_ir_module(self, module: ir.Module) -> None:
        _keep_loops_rolled(module)
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        """Only tidy up. Numba keeps variables in memory, and such code would be copied to every place of call."""
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._pass_builder())

    def _optimize_final_module(self) -> None:
        builder = self._pass_builder()
        builder.getModulePassManager().run(self._final_module, builder)

    def _pass_builder(self) -> Any:
        return self._codegen._pass_builder()  # noqa: SLF001  # it has Numba's settings


class _InlineLibrary(_KernelLibrary):
    def _optimize_final_module(self) -> None:
        """LLVM inlines a function of this linkage, but makes no machine code of it."""
        for function in self.get_defined_functions():
            if function.linkage == binding.Linkage.external:
                function.linkage = binding.Linkage.available_externally


class KernelCompiler(Compiler):  # type: ignore[misc]
    library_class = _KernelLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library_class(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        with collector_paused():  # the compiler makes many objects that live to its end
            return super().compile_extra(function)

    def define_pipelines(self) -> list[PassManager]:
        pipeline = PassManager("kernel")
        for step in _PASSES:
            pipeline.add_pass(step)
        pipeline.finalize()
        return [pipeline]


class InlineCompiler(KernelCompiler):
    library_class = _InlineLibrary


def _keep_loops_rolled(module: ir.Module) -> None:
    """Unroll only loops of a known length. The others are short, and every further exit is one more to mispredict."""
    hint = module.add_metadata([module.add_metadata(["llvm.loop.unroll.runtime.disable"])])
    hint.operands = (hint, *hint.operands)  # LLVM knows a loop's hints by their naming themselves
    for function in module.functions:
        earlier_blocks = set()
        for block in function.blocks:
            earlier_blocks.add(block)
            targets = [operand for operand in block.terminator.operands if isinstance(operand, ir.Block)]
            if not earlier_blocks.isdisjoint(targets):
                block.terminator.set_metadata("llvm.loop", hint)
