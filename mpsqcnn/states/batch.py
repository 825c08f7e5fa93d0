"""Many short windows of states, held as one array."""

from dataclasses import dataclass

from mpsqcnn._support.arrays import Array


@dataclass(frozen=True, eq=False)
class WindowBatch:
    """The same few sites of many states, in one array, as `noisy_states` returns them.

    - `tensors`: of shape (sample, site, left, physical, right). The two outer bonds of each sample
      are open, and stand exactly for the rest of its chain.

    `expectation_value`, `correlation_function` and `string_order` take it in place of a state.
    """

    tensors: Array

    def __len__(self) -> int:
        return len(self.tensors)

    @property
    def sites(self) -> int:
        """The number of sites in each window."""
        return self.tensors.shape[1]

    @property
    def dim(self) -> int:
        """The number of levels of a site."""
        return self.tensors.shape[3]

    def __repr__(self) -> str:
        return f"<WindowBatch: {len(self)} windows of {self.sites} sites>"
