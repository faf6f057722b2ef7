"""Most of the tests' time goes into compiling, and most of their programs run only for a moment."""

from collections import defaultdict
from contextlib import contextmanager

import pytest

from rejoinder.arrays.compilation import Program, brief_program

_BRIEF = brief_program(lambda: None)
_variants = defaultdict(type(_BRIEF.variants))


@contextmanager
def brief_programs():
    """Every program is a `brief_program` here. They are kept apart, so no other test gets a slow one.

    It pays for shapes that are the test's own. Those of training on `town` would only be compiled twice.
    """
    apart = property(_variants.__getitem__, lambda program, own: vars(program).update(variants=own))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Program, "options", _BRIEF.cpu_options)
        patch.setattr(Program, "variants", apart, raising=False)
        yield
