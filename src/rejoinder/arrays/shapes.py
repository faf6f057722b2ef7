"""jaxtyping's annotations, for code that also runs on NumPy: importing its `Array` would import JAX."""

from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int, Shaped
else:
    Bool = Float = Int = Shaped = Annotated

Array: TypeAlias = Any
"""NumPy's or JAX's."""

__all__ = ["Array", "Bool", "Float", "Int", "Shaped"]
