"""The expected outcomes are those of ptxas 13.0."""

import attrs
import pytest

from simwarp.targets import get_target
from simwarp.targets.features import feature_refusal, instruction_refusal, module_refusal
from simwarp.targets.gates import Architecture, gates
from simwarp.version import Version

TENSOR_COPY = "cp.async.bulk.tensor.2d.{}.global{}.mbarrier::complete_tx::bytes"
GATHER_CTA = TENSOR_COPY.format("shared::cta", ".tile::gather4")
GATHER_CLUSTER = TENSOR_COPY.format("shared::cluster", ".tile::gather4")
FP4 = "mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e2m1.f32"


def refusal(spelling, version, architecture, target=None):
    return instruction_refusal(spelling, Version.parse(version), architecture, target)


def mma(shape, operand, total):
    return f"mma.sync.aligned.{shape}.row.col.{total}.{operand}.{operand}.{total}"


@pytest.mark.parametrize(
    ("spelling", "version", "first", "before"),
    [
        ("shfl.sync.down.b32", "6.0", "sm_30", "sm_20"),
        ("vote.sync.all.pred", "6.0", "sm_30", "sm_20"),
        ("bar.warp.sync", "6.0", "sm_30", "sm_20"),
        ("activemask.b32", "6.2", "sm_30", "sm_20"),
        ("match.any.sync.b32", "6.0", "sm_70", "sm_62"),
        ("redux.sync.add.s32", "7.0", "sm_80", "sm_75"),
        ("elect.sync", "8.0", "sm_90", "sm_89"),
        ("cp.async.ca.shared.global", "7.0", "sm_80", "sm_75"),
        ("cp.async.wait_group", "7.0", "sm_80", "sm_75"),
        ("cp.async.ca.shared.global.ignore-src", "7.5", "sm_80", "sm_75"),
        ("mbarrier.init.shared.b64", "7.0", "sm_80", "sm_75"),
        ("mbarrier.test_wait.parity.shared.b64", "7.1", "sm_80", "sm_75"),
        ("mbarrier.try_wait.shared.b64", "7.8", "sm_90", "sm_89"),
        ("mbarrier.arrive.expect_tx.shared.b64", "8.0", "sm_90", "sm_89"),
        (TENSOR_COPY.format("shared::cluster", ""), "8.0", "sm_90", "sm_89"),
        (TENSOR_COPY.format("shared::cta", ""), "8.6", "sm_90", "sm_89"),
        ("cp.async.bulk.global.shared::cta.bulk_group", "8.0", "sm_90", "sm_89"),
        (GATHER_CTA, "8.6", "sm_100", "sm_90a"),
        ("ldmatrix.sync.aligned.m8n8.x4.shared.b16", "6.5", "sm_75", "sm_72"),
        ("stmatrix.sync.aligned.m8n8.x4.shared.b16", "7.8", "sm_90", "sm_89"),
        (mma("m8n8k4", "f16", "f32"), "6.4", "sm_70", "sm_62"),
        (mma("m16n8k8", "f16", "f32"), "6.5", "sm_75", "sm_72"),
        (mma("m8n8k16", "s8", "s32"), "6.5", "sm_75", "sm_72"),
        (mma("m16n8k16", "f16", "f32"), "7.0", "sm_80", "sm_75"),
        (mma("m16n8k16", "bf16", "f32"), "7.0", "sm_80", "sm_75"),
        (mma("m16n8k8", "bf16", "f32"), "7.0", "sm_80", "sm_75"),
        (mma("m16n8k8", "tf32", "f32"), "7.0", "sm_80", "sm_75"),
        (mma("m16n8k4", "tf32", "f32"), "7.0", "sm_80", "sm_75"),
        (mma("m16n8k16", "s8", "s32"), "7.0", "sm_80", "sm_75"),
        (mma("m16n8k32", "s8", "s32"), "7.0", "sm_80", "sm_75"),
        (mma("m8n8k4", "f64", "f64"), "7.0", "sm_80", "sm_75"),
        (mma("m16n8k4", "f64", "f64"), "7.8", "sm_90", "sm_89"),
        (mma("m16n8k8", "f64", "f64"), "7.8", "sm_90", "sm_89"),
        (mma("m16n8k16", "f64", "f64"), "7.8", "sm_90", "sm_89"),
        (mma("m16n8k32", "e4m3", "f32"), "8.4", "sm_89", "sm_87"),
        (mma("m16n8k16", "e4m3", "f32"), "8.7", "sm_89", "sm_87"),
        ("fma.rn.bf16", "7.0", "sm_80", "sm_75"),
        ("neg.bf16x2", "7.0", "sm_80", "sm_75"),
        ("cvt.rn.bf16.f32", "7.0", "sm_80", "sm_75"),
        ("cvt.f32.bf16", "7.1", "sm_80", "sm_75"),
        ("add.bf16", "7.8", "sm_90", "sm_80"),
    ],
)
def test_a_plain_gate_opens_at_one_version_and_target(spelling, version, first, before):
    assert refusal(spelling, version, first) is None
    assert refusal(spelling, "9.0", "sm_120a") is None
    assert "needs .target" in refusal(spelling, "9.0", before)
    assert f"needs .version {version}" in refusal(spelling, f"{float(version) - 0.1:.1f}", first)


@pytest.mark.parametrize(
    ("spelling", "accepted", "rejected"),
    [
        (
            "redux.sync.max.f32",
            "8.6:sm_100a 8.8:sm_100f 8.8:sm_103a",
            "8.6:sm_100 8.7:sm_120a 9.0:sm_110a",
        ),
        (GATHER_CTA, "8.7:sm_120", "8.6:sm_90a"),
        (
            GATHER_CLUSTER,
            "8.6:sm_100a 8.8:sm_100f 8.8:sm_103a 9.0:sm_110a",
            "9.0:sm_100 9.0:sm_120a",
        ),
        (FP4, "8.7:sm_120a 8.8:sm_120f", "9.0:sm_100a 9.0:sm_120"),
        ("wgmma.fence.sync.aligned", "8.0:sm_90a", "9.0:sm_90 9.0:sm_100a"),
    ],
)
def test_targets_do_not_form_one_line(spelling, accepted, rejected):
    assert not any(refusal(spelling, *case.split(":")) for case in accepted.split())
    assert all(refusal(spelling, *case.split(":")) for case in rejected.split())


def test_the_version_must_know_the_target():
    assert "needs .version 7.8" in module_refusal(Version(7, 7), "sm_90")
    assert module_refusal(Version(7, 8), "sm_90", get_target("h100")) is None
    assert "sm_91" in module_refusal(Version(9), "sm_91")


def test_ptx_runs_only_on_nvidia():
    assert "b200, h100" in module_refusal(Version(9), "sm_90", get_target("mi300x"))


def test_gather4_on_h100_names_the_targets_that_have_it():
    h100 = get_target("h100")
    assert feature_refusal("gather4", h100).endswith("targets that have it: b200")
    assert refusal(GATHER_CTA, "8.6", "sm_100", h100).endswith("targets that have it: b200")
    assert refusal(GATHER_CTA, "8.6", "sm_100", get_target("b200")) is None


def test_a_feature_can_be_added():
    h100 = get_target("h100")
    richer = attrs.evolve(h100, features=h100.features | {"gather4"})
    assert feature_refusal("gather4", richer) is None


@pytest.mark.parametrize("name", ["h100", "b200"])
def test_listed_features_agree_with_the_gates(name):
    target = get_target(name)
    architecture = Architecture.parse(target.architecture + "a")
    passed = {gate.feature for gate in gates() if gate.first_version(architecture)}
    assert target.features == passed - {None} | {"ptx"}
