import pytest

torch = pytest.importorskip("torch")

from hierlight_core.networks.depthwise import Depthwise


@pytest.mark.parametrize(("kernel", "stride"), [(3, 2), (5, 1), (5, 2)])
@pytest.mark.parametrize("shape", [(8, 8), (7, 10), (2, 1)])
def test_the_fast_gradients_are_torchs_own(kernel, stride, shape):
    torch.manual_seed(0)
    ours = Depthwise(6, 6, kernel, stride, kernel // 2, groups=6, bias=False)
    x = torch.randn(3, 6, *shape).contiguous(memory_format=torch.channels_last).requires_grad_()
    fast, plain = ours(x), torch.nn.Conv2d.forward(ours, x)
    assert type(fast.grad_fn) is not type(plain.grad_fn)
    weights = torch.randn_like(plain)
    torch.testing.assert_close(*(torch.autograd.grad(y, (x, ours.weight), weights) for y in (fast, plain)))
