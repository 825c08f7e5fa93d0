"""Many short windows of states, held as one array."""

from dataclasses import dataclass

from mpsqcnn._support.arrays import Array


@dataclass(frozen=True, eq=False)
class WindowBatch:
    """`tensors[sample, site]` is (left, physical, right), with both outer bonds open.

    As in `MPS.window`, the open bonds stand exactly for the rest of each chain.
    """

    tensors: Array

    def __len__(self) -> int:
        return len(self.tensors)

    @property
    def sites(self) -> int:
        return self.tensors.shape[1]

    @property
    def dim(self) -> int:
        return self.tensors.shape[3]

    def __repr__(self) -> str:
        return f"<WindowBatch: {len(self)} windows of {self.sites} sites>"
