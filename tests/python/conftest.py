import os
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import tilefold as tf

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def gpu():
    if not tf.has_gpu():
        pytest.skip("this machine has no GPU")


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    if request.param == "gpu":
        request.getfixturevalue("gpu")
    return request.param


@dataclass
class Kind:
    """One library's arrays on one device."""

    name: str
    device: str

    def __post_init__(self):
        self.library = pytest.importorskip(self.name)

    def make(self, values, dtype=np.float32):
        values = np.array(values, dtype)
        if self.name == "torch":
            return self.library.tensor(values, device="cuda" if self.device == "gpu" else "cpu")
        if self.name == "jax":
            return self.library.device_put(values, self.library.devices(self.device)[0])
        return self.library.asarray(values)

    def read(self, array):
        """Checks that it is of this kind, and on this device."""
        model = self.make([0])
        assert type(array) is type(model) or (self.name == "numpy" and np.isscalar(array))
        assert array.device == model.device
        if self.name == "torch":
            return array.numpy(force=True)
        return array.get() if self.name == "cupy" else np.asarray(array)


@pytest.fixture(params=["numpy cpu", "torch cpu", "jax cpu", "torch gpu", "cupy gpu", "jax gpu"])
def kind(request):
    name, device = request.param.split()
    if device == "gpu":
        request.getfixturevalue("gpu")
    return Kind(name, device)


@pytest.fixture
def writable_kind(kind):
    if kind.name == "jax":
        pytest.skip("JAX's arrays cannot be changed")
    return kind
