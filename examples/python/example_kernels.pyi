from typing import Any, Protocol, final

__all__ = ["KernelFault", "Lent", "count_bright", "logistic_map", "saxpy", "transpose"]

class _Array(Protocol):
    """An array of PyTorch, CuPy, NumPy or another library that speaks DLPack."""

    def __dlpack__(self) -> object: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

class KernelFault(RuntimeError):
    """A kernel did what panics in plain Rust."""

    kernel: str
    file: str
    line: int
    message: str

@final
class Lent:
    """A result, which any library's `from_dlpack` takes without a copy."""

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...  # noqa: ANN401 (Python 3.11 has no name for a capsule's type)
    def __dlpack_device__(self) -> tuple[int, int]: ...

def saxpy(a: float, x: _Array, y: _Array, *, priority: int = 128) -> None:
    """Adds `a * x` to `y`. Both hold float32."""

def count_bright(pixels: _Array, least: int, *, priority: int = 128) -> int:
    """How many pixels' channels add up to `least` or more. They are uint8, and the last axis has length 3."""

def transpose(matrix: _Array, *, priority: int = 128) -> Lent:
    """A new float32 matrix on the same device."""

def logistic_map(values: _Array, rate: float, steps: int, *, priority: int = 128) -> None:
    """Replaces each float64 `x` by `rate * x * (1 - x)`, `steps` times."""
