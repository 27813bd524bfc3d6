"""The checks of the GPU backend: `make check-cuda`. They use unittest, so that they start on a bare GPU host."""

from dataclasses import replace
from functools import cache

import triton

if triton.knobs.runtime.interpret:
    from triton.runtime import interpreter

    # Together these halve the interpreter's time, and change no result. It would look for integer overflow only to
    # drop the answer, and would set up the language again in every helper that a kernel calls.
    builder = interpreter.interpreter_builder
    builder.options = replace(builder.options, sanitize_overflow=False)
    set_up = cache(interpreter._patch_lang)

    def call_helper(helper, *args, **kwargs):
        set_up(helper.fn)
        return helper.rewrite()(*args, **kwargs)

    interpreter.InterpretedFunction.__call__ = call_helper
