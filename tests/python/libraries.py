"""PyTorch, JAX and CuPy, where they are installed, on the host and on a card."""

import millrace
import numpy as np
import pytest

X = np.arange(24, dtype="f4").reshape(4, 6)
BOTH = millrace.Workflow({"inputs": ["a", "b"], "outputs": {"y": "a + 2 * b", "top": "max(a)"}})
KEEP = millrace.Workflow({"inputs": ["x"], "outputs": ["x"]})
TYPES = "bool uint8 int16 int32 float16 float32 complex64".split()


def agrees(put, fetch):
    """`put` makes an array of the library, and `fetch` one of NumPy."""
    x, kind = put(X), type(put(X))
    for pick in (lambda a: a, lambda a: a.T, lambda a: a[1:, 1::2], lambda a: a.ravel()[1:]):
        for _ in range(3):
            y, top = BOTH(pick(x), pick(X + 1))
            assert type(y) is type(top) is kind and y.device == x.device
            assert np.array_equal(fetch(y), pick(3 * X + 2)) and fetch(top) == 23
    for name in TYPES:
        kept = fetch(KEEP(put(X.astype(name))))
        assert kept.dtype == name and np.array_equal(kept, X.astype(name))
    assert fetch(KEEP(x[:0])).shape == (0, 6) and np.array_equal(fetch(x), X)


def torch_on(device):
    torch = pytest.importorskip("torch", "2.1")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a card")
    return torch


def test_numpy():
    class Packed:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

        __dlpack__ = None

    assert np.array_equal(KEEP(Packed(X[::-1, ::2])), X[::-1, ::2])


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_torch(device):
    torch = torch_on(device)
    agrees(lambda array: torch.tensor(array, device=device), lambda tensor: tensor.cpu().numpy())
    z = torch.tensor([1 + 2j], device=device).conj()
    assert KEEP(z).item() == 1 - 2j and KEEP(z.imag).item() == -2
    assert KEEP(z.real.expand(3)).tolist() == [1, 1, 1]
    weights = torch.nn.Parameter(torch.ones(2, device=device))
    with pytest.raises(TypeError, match="detach"):
        KEEP(weights)
    with torch.no_grad():
        assert KEEP(weights).tolist() == [1, 1]
        with pytest.raises(TypeError, match="no type"):
            KEEP(weights.bfloat16())


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_products_and_loops_on_changing_addresses(device):
    torch = torch_on(device)
    loop = {"type": "loop", "count": 5, "carry": {"u": {"start": "m", "next": "u + m.T"}}}
    outputs = {"square": "m @ m + sum(m)", "last": "more.u"}
    both = millrace.Workflow({"inputs": ["m"], "units": {"more": loop}, "outputs": outputs})
    matrices = [torch.randint(-2, 3, (512, 512), device=device).float() for _ in range(2)]
    for m in 4 * matrices:
        square, last = both(m)
        assert torch.equal(square, m @ m + m.sum()) and torch.equal(last, m + 5 * m.T)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_jax(device):
    jax = pytest.importorskip("jax")
    if device == "cuda" and jax.default_backend() != "gpu":
        pytest.skip("needs a card")
    agrees(lambda array: jax.device_put(array, jax.devices(device)[0]), np.asarray)


def test_cupy():
    cupy = pytest.importorskip("cupy")
    if not cupy.cuda.is_available():
        pytest.skip("needs a card")
    agrees(cupy.asarray, cupy.asnumpy)
    assert np.array_equal(KEEP(cupy.asarray(X)[::-1, ::-2]).get(), X[::-1, ::-2])
    assert np.array_equal(cupy.from_dlpack(millrace.to_device(X, "cuda:0")).get(), X)


@pytest.mark.parametrize("order", [1, -1], ids=["torch first", "cupy first"])
def test_work_on_other_streams_is_waited_for(order):
    torch, cupy = torch_on("cuda"), pytest.importorskip("cupy")
    a, b = torch.zeros(X.shape, device="cuda"), cupy.zeros(X.shape, "f4")
    own, other = torch.cuda.Stream(), cupy.cuda.Stream(non_blocking=True)
    torch.cuda.synchronize()
    for value, delays in enumerate([(1, 1), (10**8, 1), (1, 10**8)], 1):
        with torch.cuda.stream(torch.cuda.ExternalStream(other.ptr)):
            torch.cuda._sleep(delays[0])
        with torch.cuda.stream(own), other:
            torch.cuda._sleep(delays[1])
            a.fill_(value), b.fill(value)
            assert (BOTH(*(a, b)[::order]).y == 3 * value).all()
