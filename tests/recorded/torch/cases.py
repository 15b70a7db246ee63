"""What PyTorch does with "cuda" tensors. Run as a script, it prints the outcome of each case as JSON.

`recorded.json` is its output on an H100 with PyTorch 2.11, and `extension.json` that with the argument
`extension`, for which the two C++ files were one, without `Twice`, `second` and `waits`.
A case is some statements and a last expression.
"""

# ruff: noqa: E501, F401
import contextlib
import copy
import io
import json
import pickle
import sys
import threading
import warnings
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
import torch.utils.checkpoint
from torch import nn

CREATION = """
torch.zeros(2, device="cuda")
torch.ones(2, device="cuda:0", dtype=torch.half)
torch.ones(2, device=0)
torch.ones(2, device=torch.device("cuda", 0))
torch.ones(2, device="cuda:7")
torch.device(0)
torch.arange(3, device="cuda")
torch.eye(2, device=g.device)
torch.full((2,), 3.0, device="cuda", requires_grad=True).is_leaf
torch.linspace(0, 1, 3, device="cuda")
torch.tensor([1, 2], device="cuda")
torch.tensor(g)
torch.tensor(g, device="cpu")
torch.tensor(c, device="cuda")
torch.tensor([g0, g0])
torch.full((2,), g0)
torch.zeros(i0)
torch.arange(i0)
torch.as_tensor(g) is g
torch.as_tensor(g, device="cuda") is g
torch.as_tensor(g, device="cpu")
torch.as_tensor(g, dtype=torch.half)
torch.as_tensor(c, device="cuda"), c
a = np.ones(2); t = torch.as_tensor(a, device="cuda"); a[0] = 5; t
a = np.ones(2); t = torch.asarray(a, device="cuda"); a[0] = 5; t
torch.asarray(g, copy=True)
torch.from_numpy(np.ones(2)).cuda()
torch.zeros_like(g), torch.zeros_like(g, device="cpu"), torch.zeros_like(c, device="cuda")
torch.empty_like(g).device, torch.empty(0, device="cuda"), torch.empty_like(g, device="meta").device
g.new_zeros(2), g.new_ones(2, device="cpu"), c.new_full((2,), 4, device="cuda")
g.new_tensor([1]), g.new_tensor(c), c.new_tensor(g), g.new([1, 2]), g.new(2).device
torch.cuda.FloatTensor([1, 2]), torch.cuda.IntTensor(2).device
isinstance(g, torch.cuda.FloatTensor), isinstance(c, torch.cuda.FloatTensor)
torch.ones(3, out=g)
torch.add(g, g, out=torch.empty(0, device="cuda"))
g.data_ptr(); g.resize_(100).shape
torch.ops.aten.ones.default([2], device=torch.device("cuda")), torch.ops.aten.add(g, g)
within(torch.device("cuda"), lambda: (torch.ones(1), torch.ones(1, device="cpu"), c + c))
within(torch.device("cuda"), lambda: nn.Linear(2, 2).weight.device)
by_default(lambda: (torch.ones(1), torch.tensor([1]), torch.ones(1, device="cpu"), c + c))
by_default(lambda: (torch.get_default_device(), torch.as_tensor(c), torch.ones_like(c)))
by_default(lambda: (F.softmax(g, 0).device, nn.LayerNorm(3)(g).device, torch.randn(2).device))
in_thread(lambda: (torch.ones(1, device="cuda"), g + g))
"""
ATTRIBUTES = """
g.device, g.is_cuda, g.is_cpu, g.get_device(), g.type(), g.is_shared(), g.is_pinned()
c.device, c.is_cuda, c.is_cpu, c.get_device(), c.type(), c.is_shared(), c.is_pinned()
g.data, g[1:], m.T, g.detach(), g.view(torch.int32).device, g.split(2), m.max(0), [*m]
g.untyped_storage().device, g.untyped_storage().is_cuda
g.untyped_storage().data_ptr() == g.data_ptr(), g[1:].data_ptr() - g.data_ptr(), g.data_ptr() % 256
torch.empty(0, device="cuda").data_ptr()
repr(g), str(m), f"{g0:.1f}", repr(nn.Parameter(g)), repr(g.half()), repr(c)
repr(c.requires_grad_().cuda())
g.tolist(), g0.item(), float(g0), 2.0 in g, bool(g0)
g.numpy()
np.asarray(g)
g.numpy(force=True).tolist(), g.cpu().numpy().tolist()
m.to_sparse().device, m.to_sparse().to_dense(), m.to_sparse_csr().device
torch.complex(g, g).real, g.unflatten(0, (1, 3))
g.as_subclass(Tagged).add(1).device, type(g.as_subclass(Tagged).cpu()).__name__
F.relu(g.as_subclass(Tagged)).device
torch.vmap(lambda x: x + torch.ones((), device=x.device))(g)
torch.func.grad(lambda x: (x * g).sum())(g)
scripted(g), scripted(c)
"""
TRANSFERS = """
c.cuda(), c.cuda(0), c.to("cuda"), c.to(0), c.to(device="cuda", dtype=torch.half), c.to(g), c
g.cpu(), g.to("cpu"), g.to(c), g.to(torch.int32), g.half(), g.to("cpu", torch.double), g
g.cuda() is g, g.to("cuda") is g, g.to(g.device) is g, g.to("cuda", copy=True) is g, c.cpu() is c
g.to("cuda", torch.float, False, True) is g, g.to(torch.float, True, True) is g
t = g.cpu(); t += 1; g
t = c.cuda(); t += 1; c
c.cuda("cpu")
c.to("cuda:3")
g.to("meta").device
c.type_as(g), g.type_as(c), g.type(torch.half), g.type(torch.DoubleTensor)
c.type(torch.cuda.HalfTensor), c.type("torch.cuda.LongTensor")
g.copy_(c * 2), c.copy_(g * 2)
m.t().cpu().stride(), m.t().cpu().cuda().stride()
c.pin_memory().is_pinned(), c.pin_memory().device, c.pin_memory()[1:].is_pinned(), c.is_pinned()
torch.ones(2, pin_memory=True).is_pinned(), (c.pin_memory() + 1).is_pinned()
g.pin_memory()
torch.ones(2, device="cuda", pin_memory=True)
g.to("cpu", non_blocking=True).is_pinned(), c.pin_memory().cuda(non_blocking=True)
copy.deepcopy(g), copy.copy(g), copy.deepcopy(nn.Parameter(g)).device
a, b = copy.deepcopy([g, g[1:]]); a += 1; b, g
pickle.loads(pickle.dumps(g))
reloaded(g), reloaded(g, map_location="cpu"), reloaded(c, map_location="cuda"), reloaded(c)
reloaded(nn.Linear(2, 2).cuda().state_dict())["bias"].device
t = torch.from_dlpack(g); t += 1; g, t, g.__dlpack_device__()[0] == 2, t.data_ptr() == g.data_ptr()
torch.utils.dlpack.from_dlpack(torch.utils.dlpack.to_dlpack(g[1:])), torch.from_dlpack(c)
np.from_dlpack(g, device="cpu").tolist()
d = m.t().__cuda_array_interface__; d["shape"], d["strides"], d["data"][0] == m.data_ptr()
hasattr(c, "__cuda_array_interface__")
t = torch.as_tensor(Lent(g[1:]), device="cuda"); t += 1; g
next(iter(torch.utils.data.DataLoader(c, batch_size=3, pin_memory=True))).is_pinned()
"""
MIXING = """
g + c
c + g
g + c0
c0 + g
c + g0
c * i0
g0 + c0
c0 * g0
g.add_(c0)
c.add_(g0)
c0.add_(g0)
g == c
torch.equal(g, c)
torch.cat([g, c])
torch.cat([g, torch.tensor([])])
torch.stack([g0, c0])
m @ m.cpu()
F.linear(m, m.cpu())
nn.Linear(3, 1)(g)
nn.Linear(3, 1).cuda()(c)
F.embedding(ci, m)
F.cross_entropy(m, ci)
F.layer_norm(g, (3,), c)
torch.where(g > 1, g, c)
torch.where(g > 1, g, c0)
torch.where(c > 1, g, g)
torch.add(c, c, out=g)
torch.add(g, g, out=c)
g[ci], g[c > 1], g[[0, 1]], g[i0], g[i], g[:i0]
c[i]
c[g > 1]
c[i0], c[:i0]
g[:2] = c[1:]; g
c[:2] = g[1:]; c
c[0] = g0; c
g[i] = c[:2]; g
g[ci] = g0; g
g[i] = c0; g
c[ci] = g[:2]; c
c[i] = 0.0; c
g.index_select(0, ci)
g.gather(0, ci)
g.masked_fill(c > 1, 0)
g.masked_fill(g > 1, c0), g.fill_(c0), c.fill_(g0)
g.view_as(c), c.view_as(g), c0.expand_as(g), c0
c.narrow(0, 0, i0), c.repeat(i0), c.unsqueeze(i0)
g.tensor_split(torch.tensor([1]))
g.repeat_interleave(torch.tensor([1, 1, 2]))
torch.clamp(g, max=c0)
torch.maximum(g, c0), torch.lerp(g, g, c0), g ** c0, c0 ** g, torch.where(c0 > 1, g, g)
torch.addcmul(g, g, c0)
g0 == c0, torch.equal(g0, g0)
torch.allclose(g0, c0)
torch.equal(g0, c0)
g.masked_scatter(g > 1, c)
g.index_add(0, i, c[:2])
g.index_put((ci,), g0), g.index_put((i,), c0)
c.masked_fill(c > 1, g0)
F.pad(c, (0, i0)), c.sum(i0 - 1), torch.topk(c, i0)[0], c.split(i0)[0], c.view(i0, 3)
torch.add(c, c, alpha=g0)
torch.add(g, g, alpha=c0), torch.arange(c0, device="cuda"), torch.full_like(c, g0), torch.full_like(g, c0)
torch.isin(g, c)
torch.bucketize(g, c)
torch.broadcast_tensors(g, c0)
torch.meshgrid(g, c, indexing="ij")
torch.searchsorted(g, c)
torch._foreach_add([g, c], 1)
torch._foreach_add([g], [c])
torch.testing.assert_close(g, c)
torch.testing.assert_close(g, c, check_device=False), torch.testing.assert_close(g, g.clone())
torch.testing.assert_close(g, g + 1)
torch.allclose(g, c)
nn.utils.rnn.pack_padded_sequence(m[..., None], torch.tensor([2, 1])).batch_sizes
p = nn.Parameter(g); p.grad = c; p.grad
p = nn.Parameter(c); p.data = g; p.device
"""
AUTOGRAD = """
g.requires_grad_(); (g * g).sum().backward(); g.grad
g.requires_grad_(); g[1].backward(); g.grad
c.requires_grad_(); t = c.cuda(); t.retain_grad(); t.backward(g); t.grad, c.grad, g
g.requires_grad_(); t = g.cpu(); t.retain_grad(); t.backward(c); g.grad, t.grad, c
c.requires_grad_(); g.copy_(c).backward(g.detach()); c.grad
c0.requires_grad_(); (g * c0).sum().backward(); c0.grad
g.requires_grad_(); (g * 2).backward(c)
g.requires_grad_(); torch.autograd.grad(g.sum(), g)
c.requires_grad_(); t = c.cuda(); torch.autograd.grad(t.sum(), [t, c])
g.requires_grad_(); s = []; g.register_hook(s.append); g.sum().backward(); s
g.requires_grad_(); Twice.apply(g)[0].sum().backward(); g.grad, Twice.seen
c.requires_grad_(); Twice.apply(c)[1].sum().backward(); c.grad, Twice.seen
g.requires_grad_(); Twice.apply(g.as_subclass(Tagged))[0].sum().backward(); Twice.seen
torch.autograd.gradcheck(lambda x: Twice.apply(x)[0], g.double().requires_grad_())
torch.autograd.gradcheck(torch.sin, g.double().requires_grad_(), fast_mode=True)
torch.autograd.gradgradcheck(torch.sin, g.double().requires_grad_())
checkpointed(True), checkpointed(False)
g.requires_grad_(); within(torch.autograd.graph.save_on_cpu(True), lambda: g * g).sum().backward(); g.grad
torch.autograd.functional.jacobian(lambda x: x * x, g)
trained(torch.optim.SGD, momentum=0.5), trained(torch.optim.Adam), trained(torch.optim.AdamW, fused=True)
n = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2)).to("cuda"); {t.device for t in n.state_dict().values()}
n = nn.Linear(2, 2); n(m.cpu()).sum().backward(); n.cuda().bias.grad, n.cpu().bias.grad
n = nn.Linear(2, 2).to(0, torch.half); n.load_state_dict(nn.Linear(2, 2).state_dict()); n.bias.type()
nn.Linear(2, 2, device="meta").to_empty(device="cuda").bias.device
copy.deepcopy(nn.Linear(2, 2).cuda())(m).device
n = nn.Linear(2, 2).cuda(); s = []; n.register_full_backward_hook(lambda _, a, b: s.append((a[0].device, b[0].device))); n(m.requires_grad_()).sum().backward(); s
nn.LSTM(2, 2).cuda()(m)[0].device, nn.TransformerEncoderLayer(2, 1, 4).cuda()(m).device
nn.TransformerEncoderLayer(2, 2, 4, batch_first=True).cuda().eval().requires_grad_(False)(m[None]).device
torch.mm(h, h, out_dtype=torch.float32), torch.bmm(h[None], h[None], out_dtype=torch.float32)
within(nn.attention.sdpa_kernel(nn.attention.SDPBackend.EFFICIENT_ATTENTION), lambda: F.scaled_dot_product_attention(*[torch.ones(1, 1, 2, 8).cuda()] * 3).sum())
F.layer_norm(h, (2,), h[0], h[0]), F.rms_norm(h, (2,)), h.softmax(0, dtype=torch.float32), h.fmod(3), torch.fft.rfft(m).real
torch.compile(lambda x: x + 1, backend="eager")(g)
"""
OPERATORS = """
by_device(g), by_device(c)
only_cuda(g), torch.ops.cases.only_cuda(g), torch.ops.cases.only_cuda.default(g)
only_cuda(c)
anywhere(g), anywhere(c)
g.requires_grad_(); only_cuda(g).sum().backward(); g.grad
torch.ops.cases.old_style(g)
clear(g); g
torch.ops.cases.made(2, torch.device("cuda"))
within(torch.inference_mode(), lambda: only_cuda(g))
within(torch.autocast("cuda"), lambda: anywhere(g).dtype)
"""
RANDOM = """
drawn(lambda: torch.randn(3, device="cuda")), drawn(lambda: F.dropout(torch.ones(64).cuda()))
drawn(lambda: torch.rand_like(g)), drawn(lambda: g.clone().normal_()), drawn(lambda: torch.rand(3))
s = torch.cuda.get_rng_state(); a = torch.rand_like(g); torch.cuda.set_rng_state(s); a.equal(torch.rand_like(g))
torch.manual_seed(4); torch.cuda.manual_seed(5); torch.initial_seed(), torch.cuda.initial_seed()
torch.manual_seed(1); a = within(torch.random.fork_rng(), lambda: torch.rand_like(g)); a.equal(torch.rand_like(g))
r = torch.Generator("cuda"); r.device.type, isinstance(r, torch.Generator), torch.Generator().device
a, b = (torch.rand(9, device="cuda", generator=torch.Generator(device="cuda").manual_seed(3)) for _ in "ab"); a.equal(b)
torch.rand(2, device="cuda", generator=torch.Generator())
torch.rand(2, generator=torch.Generator("cuda"))
torch.randperm(3, device="cuda").device, torch.multinomial(g, 1).device, torch.normal(g, 1.0).device
torch.normal(0.0, 1.0, (2,), device="cuda").device, torch.randint(3, (2,), device="cuda").device
"""
RUNTIME = """
cuda.is_available(), cuda.device_count(), cuda.current_device(), cuda.get_device_capability()
cuda.is_bf16_supported(), cuda.is_current_stream_capturing(), torch.backends.cuda.is_built()
"H100" in cuda.get_device_name(), "NVIDIA" in cuda.get_device_name(0), torch.version.cuda, torch.version.hip
p = cuda.get_device_properties("cuda"); p.major, p.minor, p.multi_processor_count, p.warp_size, p.L2_cache_size
p = cuda.get_device_properties(g.device); p.regs_per_multiprocessor, p.max_threads_per_multi_processor
p = cuda.get_device_properties(); p.shared_memory_per_block, p.shared_memory_per_block_optin, p.shared_memory_per_multiprocessor
cuda.get_device_properties(1)
cuda.set_device(1)
cuda.set_device("cuda:0"), cuda.synchronize(), cuda.empty_cache(), within(cuda.device(0), cuda.current_device)
within(cuda.device_of(g), lambda: 1), within(cuda.nvtx.range("a"), lambda: 1)
cuda.current_stream() == cuda.default_stream(), cuda.current_stream().cuda_stream, cuda.current_stream().device
s = cuda.Stream(); within(cuda.stream(s), cuda.current_stream) == s, cuda.current_stream() == s
s = cuda.Stream(); within(s, cuda.current_stream) == s, s.query(), isinstance(s, torch.Stream)
s = cuda.Stream(); within(cuda.stream(s), lambda: in_thread(cuda.current_stream)) == s
s = cuda.Stream(priority=-1); s.wait_stream(cuda.current_stream()); g.record_stream(s), s.priority
s = cuda.Stream(); cuda.ExternalStream(s.cuda_stream).cuda_stream == s.cuda_stream, len({s, s})
a, b = cuda.Event(enable_timing=True), cuda.Event(True); a.record(); b.record(); b.synchronize(); a.elapsed_time(b) >= 0
a, b = cuda.Event(), cuda.Event(); a.record(); b.record(); b.synchronize(); a.elapsed_time(b)
cuda.Event(True).elapsed_time(cuda.Event(True))
e = torch.Event(); e.record(); e.synchronize(); e.query(), torch.Stream().device, torch.Stream("cpu").device
a = cuda.memory_allocated(); t = torch.ones(1000, device="cuda"); b = cuda.memory_allocated(); del t; b - a, cuda.memory_allocated() - a
cuda.reset_peak_memory_stats(); torch.ones(1024, device="cuda"); cuda.max_memory_allocated() - cuda.memory_allocated()
free, total = cuda.mem_get_info(); 0 < free <= total, cuda.memory_reserved() >= cuda.memory_allocated()
a = torch.accelerator; a.is_available(), a.current_accelerator(), a.device_count(), a.current_device_index(), a.synchronize()
torch.accelerator.current_stream().device, torch.get_device_module().__name__
torch.backends.cuda.matmul.allow_tf32 = False; torch.backends.cudnn.benchmark = False; 1
"""
WAITS = """
waits(g0.item), waits(g.tolist), waits(g.cpu), waits(c.cuda), waits(lambda: repr(g)), waits(lambda: bool(g0))
waits(lambda: g + g), waits(g.half), waits(g.clone), waits(lambda: g + c0), waits(lambda: torch.ones(2).sum())
waits(lambda: c.cuda(non_blocking=True)), waits(lambda: g.to("cpu", non_blocking=True))
waits(lambda: g.copy_(c)), waits(lambda: c.copy_(g)), waits(lambda: g.copy_(g + 1))
waits(lambda: torch.tensor([1], device="cuda")), waits(lambda: g.new_tensor([1])), waits(lambda: torch.tensor(g))
waits(g.nonzero), waits(g.unique), waits(lambda: g[g > 1]), waits(lambda: torch.where(g > 1)), waits(i.bincount)
waits(lambda: g[i]), waits(lambda: g[ci]), waits(lambda: g[[0]]), waits(lambda: g[i0]), waits(lambda: g[:i0]), waits(lambda: g[1:])
waits(lambda: g.__setitem__(0, 1)), waits(lambda: g.__setitem__(slice(2), 1)), waits(lambda: g.__setitem__(i, 1)), waits(lambda: g.__setitem__(i, g0))
waits(lambda: g.__setitem__(g > 1, 0)), waits(lambda: g.__setitem__(slice(3), c)), waits(lambda: g.view(1, 3).narrow(1, 0, i0))
waits(lambda: g.equal(g + 1)), waits(lambda: g.allclose(g)), waits(lambda: g.masked_select(g > 1))
waits(lambda: g.repeat_interleave(2)), waits(lambda: i.repeat_interleave(i)), waits(lambda: F.one_hot(i)), waits(lambda: torch.zeros(i0, device="cuda"))
waits(m.inverse), waits(lambda: torch.linalg.svd(m)), waits(lambda: torch.linalg.solve(m, m)), waits(lambda: torch.normal(g, g))
waits(lambda: torch.multinomial(g, 1)), waits(g.sort), waits(g.median), waits(g.max), waits(lambda: g.histc(2)), waits(m.to_sparse)
"""
AUTOCAST = """
m @ m, F.linear(m, m), torch.einsum("ij,jk", m, m), F.conv1d(m, m[..., None]), m.double() @ m.double()
m.cpu() @ m.cpu(), h + h, h + m, h.relu(), F.gelu(h), F.silu(h), h.sigmoid(), h.tanh(), h.sqrt(), h.mean()
h.exp(), h.log(), h ** 2, 2 ** h, h.square(), h.rsqrt(), 1 / h, h / 2, F.softplus(h), h.var(), h.max()
h.sum(), h.sum(0), h.sum(dtype=torch.half), h.cumsum(0), h.prod(), h.softmax(0), F.log_softmax(h, 0)
F.softmax(h, 0, dtype=torch.half), F.softmin(h, 0), h.norm(), torch.linalg.norm(h), F.normalize(h), h.logsumexp(0)
F.layer_norm(h, (2,)), F.group_norm(h, 1), F.batch_norm(h, None, None, training=True), F.cosine_similarity(h, h)
F.mse_loss(h, h), F.cross_entropy(h, i), F.nll_loss(h, i), F.l1_loss(h, h), F.kl_div(h, h)
F.scaled_dot_product_attention(m[None], m[None], m[None]), F.embedding(i, m), F.dropout(h)
torch.cat([h, m]), torch.addcmul(h, h, m), torch.dot(h[0], m[0]), torch.dot(h[0], h[0]), torch.outer(g, g)
torch.tensordot(m, m), torch.mm(m, m, out=m.clone()), m.clone().addmm_(m, m), torch.linalg.matmul(m, m)
F.interpolate(h[None], scale_factor=2), F.avg_pool1d(h, 1), nn.LSTMCell(2, 2).cuda()(m)[0], nn.GRU(2, 2).cuda()(m)[0]
(nn.MultiheadAttention(2, 1).cuda()(m, m, m)[0],)
(F.binary_cross_entropy(h / 9, h / 9),)
within(torch.autocast("cuda", torch.bfloat16), lambda: (m @ m,))
within(torch.autocast("cuda", enabled=False), lambda: (m @ m,))
within(torch.autocast("cuda", enabled=False), lambda: within(torch.autocast("cpu"), lambda: (m @ m, m.cpu() @ m.cpu())))
(InFloat.apply(h),)
m.requires_grad_(); (m @ m).sum().backward(); (m.grad,)
p = nn.Parameter(g); s = torch.amp.GradScaler(); o = torch.optim.SGD([p], 1); s.scale(p.sum()).backward(); s.step(o); s.update(); (p,)
"""
EXTENSION = """
x.scaled(g, 2), x.scaled(h.t(), factor=3), x.scaled(g.bfloat16(), 2), x.scaled(g[1:].double(), 2)
x.scaled(c, 2)
x.scaled(i, 2)
x.scaled(g[:0], 2)
x.scale_into(g[:2], m[1], 5, 0); m
x.row_sums(m, True), x.row_sums(m.t(), True)
x.from_a_temporary(g) is g, g
x.operators([g, g], None), x.operators([g, g[:1]], g0)[0]
x.operators([g, c], None)
within(torch.inference_mode(), lambda: x.operators([g, g], None))
x.on_a_side_stream(g), cuda.current_stream() == cuda.default_stream()
s = cuda.Stream(); x.stream(), within(s, x.stream) == s.cuda_stream
d = x.describe(g[1:]); d[:2], d[2] == g.data_ptr() + 4, d[3], x.describe(c)[:2]
g.requires_grad_(); x.square(g).sum().backward(); g.grad, x.square(c)
within(torch.autocast("cuda"), lambda: x.square(h))
o = x.Holder(g); o.times(2), o.held is g
torch.ops.probe.scaled(g, 4), torch.ops.probe.scale_into(g[:2], m[0], 5, 0), m
torch.ops.probe.scaled(c, 4)
in_thread(lambda: x.scaled(g, 2))
"""


class Tagged(torch.Tensor):
    pass


class Lent:
    def __init__(self, tensor):
        self.tensor, self.__cuda_array_interface__ = tensor, tensor.__cuda_array_interface__


class Twice(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * 2, x.cpu() * 2

    @staticmethod
    def backward(ctx, first, second):
        (x,) = ctx.saved_tensors
        Twice.seen = x.device, first.device, second.device, torch.ones(1, device=x.device).device
        return 2 * (first + second.to(x.device))


class InFloat(torch.autograd.Function):
    @staticmethod
    @torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.float32)
    def forward(ctx, x):
        return x @ x


@torch.library.custom_op("cases::by_device", mutates_args=(), device_types="cpu")
def by_device(x: torch.Tensor) -> torch.Tensor:
    return x + 10


by_device.register_kernel("cuda")(lambda x: x + torch.full((3,), 20, device="cuda"))


@torch.library.custom_op("cases::only_cuda", mutates_args=(), device_types="cuda")
def only_cuda(x: torch.Tensor) -> torch.Tensor:
    assert x.is_cuda
    return x * 3


only_cuda.register_autograd(lambda ctx, gradient: only_cuda(gradient))


@torch.library.custom_op("cases::anywhere", mutates_args=())
def anywhere(x: torch.Tensor) -> torch.Tensor:
    return x + torch.ones(3, device=x.device, dtype=x.dtype) * x.is_cuda


torch.library.register_autocast("cases::anywhere", "cuda", torch.half)


@torch.library.custom_op("cases::clear", mutates_args=["x"], device_types="cuda")
def clear(x: torch.Tensor) -> None:
    x.zero_()


@torch.library.custom_op("cases::made", mutates_args=(), device_types="cuda")
def made(size: int, device: torch.device) -> torch.Tensor:
    return torch.ones(size, device=device)


torch.library.define("cases::old_style", "(Tensor x) -> Tensor")
torch.library.impl("cases::old_style", "cuda", lambda x: x + only_cuda(x))


@torch.jit.script
def scripted(x):
    return x + torch.ones(3, device=x.device)


def within(context, function):
    with context:
        return function()


def by_default(function):
    torch.set_default_device("cuda")
    try:
        return function()
    finally:
        torch.set_default_device(None)


def in_thread(function):
    results = []
    thread = threading.Thread(target=lambda: results.append(function()))
    thread.start()
    thread.join()
    return results[0]


def reloaded(value, **options):
    torch.save(value, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), **options)


def checkpointed(reentrant):
    """With dropout, the gradient is the result only if the second pass draws the same numbers."""
    x = torch.ones(64, device="cuda", requires_grad=True)
    y = torch.utils.checkpoint.checkpoint(F.dropout, x, use_reentrant=reentrant)
    y.sum().backward()
    return x.grad.equal(y)


def trained(kind, **options):
    weight = nn.Parameter(torch.ones(2, device="cuda"))
    optimiser = kind([weight], lr=0.25, **options)
    for _ in range(2):
        optimiser.zero_grad()
        weight.square().sum().backward()
        norm = nn.utils.clip_grad_norm_([weight], 1.0)
        optimiser.step()
    return weight, norm.device, {k: v.device for k, v in optimiser.state[weight].items()}


def drawn(function):
    """Whether a seed repeats it, whether the next differs, and whether the host's state moves."""
    torch.manual_seed(1)
    state, first, second = torch.get_rng_state(), function(), function()
    moved = not state.equal(torch.get_rng_state())
    torch.manual_seed(1)
    return first.equal(function()), first.equal(second), moved


def waits(function):
    """Whether the host waits for the stream."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            function()
        finally:
            torch.cuda.set_sync_debug_mode("default")
    return any("called a synchronizing" in str(each.message) for each in caught)


def shown(value, values=True):
    if isinstance(value, torch.Tensor):
        numbers = value.detach().double().cpu().numpy().round(3).tolist() if values else ""
        return f"{value.device} {str(value.dtype)[6:]} {numbers}".strip()
    if isinstance(value, tuple | list):
        return [shown(each, values) for each in value]
    return repr(value)


def outcome(case, autocast):
    c, ci = torch.tensor([1.0, 2, 3]), torch.tensor([1, 0])
    m = torch.tensor([[1.0, 2], [3, 4]], device="cuda")
    names = {"c": c, "ci": ci, "c0": torch.tensor(2.0), "m": m, "h": m.half(), "cuda": torch.cuda}
    names |= {"g": c.cuda(), "i": ci.cuda(), "g0": names["c0"].cuda(), "i0": ci[0].cuda()}
    names |= globals()
    statements, _, last = case.rpartition("; ")
    try:
        with torch.autocast("cuda", enabled=autocast):
            exec(statements, names)
            return {"gives": shown(eval(last, names), values=not autocast)}
    except Exception as error:
        with contextlib.suppress(Exception):  # CUDA may give the same error to the next call
            torch.ones(1, device="cuda")
        return {"raises": type(error).__name__, "says": str(error).partition("\n")[0]}


def extension():
    from torch.utils.cpp_extension import load

    files = "extension.cpp", "kernels.cu"
    return load("probe", [str(Path(__file__).with_name(file)) for file in files])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    groups = CREATION, ATTRIBUTES, TRANSFERS, MIXING, AUTOGRAD, OPERATORS, RANDOM, RUNTIME
    groups += WAITS, AUTOCAST
    if sys.argv[1:] == ["extension"]:
        groups, x = [EXTENSION], extension()
    cases = [(case, group is AUTOCAST) for group in groups for case in group.strip().splitlines()]
    lines = [f"{json.dumps(case[0])}: {json.dumps(outcome(*case))}" for case in cases]
    print("{\n" + ",\n".join(lines) + "\n}")
