import itertools
import multiprocessing

import numpy as np
import pytest
import torch
from torch.nn import functional

from edge.backends.cpu.runner import Runner
from edge.bundle import load_bundle
from edge.core.blocks import Compressed, Summarised
from edge.core.errors import EdgeError
from training.activity.checkpoint import STARTER, load_checkpoint
from training.activity.fitting import mirrored
from training.activity.network import ActivityNet
from training.activity.starter import simulated_examples
from training.activity.summary_network import summaries_in
from training.simulator.batches import label_mix, simulate_blocks
from training.simulator.blocks import LABELS, simulate_block
from training.simulator.frames import random_frames
from training.simulator.signals import Dice


def as_in_the_paper(network, blocks):
    c1 = functional.conv3d(blocks[:, None], network.c1.weight[:, None], network.c1.bias, stride=(4, 2, 2)).relu()
    assert c1.shape[1:] == (30, 26, 8, 8)
    p1 = functional.max_pool3d(c1, (13, 2, 2)).flatten(1, 2)
    x = functional.max_pool2d(network.c2(p1).relu(), 2).flatten(1)
    for layer in (network.fc1, network.fc2):
        x = functional.linear(x, layer.weight.flatten(1), layer.bias).relu()
    return functional.linear(x, network.classifier.weight.flatten(1), network.classifier.bias)


def test_outputs_and_gradients_are_those_of_a_plain_3d_convolution():
    torch.manual_seed(0)
    network, blocks = ActivityNet(7), torch.randn(9, 120, 32, 32)
    network.c1.bias.data.normal_()
    ours, plain = network(blocks), as_in_the_paper(network, blocks)
    assert torch.allclose(ours, plain, atol=1e-4)
    gradients = [torch.autograd.grad(logits.square().sum(), network.c1.weight)[0] for logits in (ours, plain)]
    assert (gradients[0] - gradients[1]).norm() < 1e-2 * gradients[1].norm()


def test_it_has_the_papers_287400_weights():
    network = ActivityNet(7)
    assert sum(layer.weight.numel() for layer in (network.c1, network.c2, network.fc1, network.fc2)) == 287_400


@pytest.mark.parametrize("label", LABELS)
def test_a_simulated_block_depends_only_on_its_seed(label):
    block = simulate_block(label, 1, 2)
    assert block.shape == (60, 2, 32, 32) and block.dtype == np.float32 and np.isfinite(block).all()
    assert np.array_equal(block, simulate_block(label, 1, 2)) and not np.array_equal(block, simulate_block(label, 1, 3))


@pytest.mark.parametrize(("label", "low_hz", "high_hz"), [("walking", 1.25, 2.25), ("running", 2.3, 3.2)])
def test_simulated_gait_shows_its_cadence_in_vertical_flow(label, low_hz, high_hz):
    vertical = np.array([np.median(simulate_block(label, 0, index)[:, 1], axis=(1, 2)) for index in range(60)])
    peaks_hz = (np.abs(np.fft.rfft(vertical))[:, 4:].argmax(1) + 4) / 4
    assert low_hz <= np.median(peaks_hz) <= high_hz


def test_blocks_from_other_processes_come_in_order_and_a_killed_one_is_one_error():
    labels, scaling, others = label_mix(LABELS, 300), Compressed(), set(multiprocessing.active_children())
    expected = scaling.block(simulate_block(labels[29], 1, 29))  # first, or the worker could finish meanwhile
    blocks = simulate_blocks(labels, 1, scaling)
    assert np.allclose(list(itertools.islice(blocks, 30))[-1], expected, atol=0.01)
    (worker,) = set(multiprocessing.active_children()) - others
    worker.kill()
    with pytest.raises(EdgeError, match="simulator was killed"):
        list(blocks)


def test_simulated_files_have_frames_that_were_dropped_and_repeated_as_real_ones_do():
    stretches = [random_frames(Dice(0, index)).stretch.round(2) for index in range(200)]
    assert all(stretch.mean() == pytest.approx(1, abs=0.05) for stretch in stretches)
    kinds = {tuple(np.unique(stretch)) for stretch in stretches}
    assert {(1,), (0.8, 1.2, 1.6), (0.75, 1.5)} <= kinds  # as filmed, 30 fps cut to 24, and 20 fps padded to 30


def test_the_shipped_bundle_is_the_shipped_checkpoint_and_knows_todays_simulator():
    checkpoint, model = load_checkpoint(STARTER), load_bundle(None).activity
    examples = simulated_examples(LABELS, checkpoint.about, count=100, seed=7)
    blocks, runner = examples.blocks / 127, Runner(model.onnx)
    answers = torch.tensor([runner(block[None].numpy())["scores"].argmax() for block in blocks])
    assert (answers == checkpoint.network(blocks).argmax(1)).sum() >= 97 and (answers == examples.labels).sum() >= 80
    assert model.spec.decoding == checkpoint.about.spec("int8").decoding


def test_a_mirrored_block_has_the_summary_of_mirrored_flow():
    flows, scaling = np.array([simulate_block("walking", 0, index) for index in range(8)]), Summarised()
    blocks, of_mirrored = (
        torch.from_numpy(np.rint([scaling.block(flow) * 127 for flow in each]).astype(np.int8))
        for each in (flows, flows[..., ::-1] * np.float32([-1, 1])[:, None, None])
    )
    errors = [summaries_in(b.float() - of_mirrored).abs() for b in (mirrored(blocks, scaling), blocks)]
    assert errors[0].quantile(0.95) < 10 and errors[0][:, :80].mean() < errors[1][:, :80].mean() / 4
