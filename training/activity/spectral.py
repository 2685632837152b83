"""C1 through the Fourier transform, which for 17x17 kernels takes a third of the arithmetic.

A stride-2 convolution is a stride-1 convolution over the four pixel phases of a 16x16 picture. The
transforms are matrix products, which at this size beat an FFT, and autograd supplies the gradient.
"""

import functools
import math

import torch
from torch.nn import functional

_SIDE, _OUT_SIDE = 16, 8
_FREQUENCIES = _SIDE * (_SIDE // 2 + 1)
_TAPS = 5  # a kernel spans five strides in time
_CHANNELS = 16  # one stride in time: four slices, each in four phases
_CHUNK = 8  # samples at a time, to stay in the cache


def window_responses(blocks: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    """(batch, 120, 32, 32) blocks and (kernels, 20, 17, 17) weights to (8, 8, 26, batch, kernels)."""
    forward, inverse = _transforms()
    kernels = len(weight)
    phases = functional.pixel_unshuffle(functional.pad(weight, (0, 15, 0, 15)), 2).reshape(-1, _SIDE**2)
    real, imaginary = (forward @ phases.T).view(_FREQUENCIES, 2, kernels, _TAPS, _CHANNELS).permute(1, 3, 0, 4, 2)
    # Multiplying by this real matrix is multiplying by the kernel's complex conjugate.
    taps = torch.cat([torch.cat([real, -imaginary], 3), torch.cat([imaginary, real], 3)], 2).unbind()
    responses = []
    for chunk in blocks.split(_CHUNK):
        count = len(chunk)
        strides = functional.pixel_unshuffle(chunk.unflatten(1, (-1, 4)), 2).transpose(0, 1)
        rows = (len(strides) - _TAPS + 1) * count
        spectra = (forward @ strides.reshape(-1, _SIDE**2).T).view(_FREQUENCIES, 2, -1, _CHANNELS)
        spectra = spectra.transpose(1, 2).flatten(2)
        products = torch.bmm(spectra[:, :rows], taps[0])
        for tap in range(1, _TAPS):
            products.baddbmm_(spectra[:, tap * count : tap * count + rows], taps[tap])
        products = products.unflatten(2, (2, kernels)).transpose(1, 2).reshape(2 * _FREQUENCIES, -1)
        responses.append((inverse @ products).view(_OUT_SIDE, _OUT_SIDE, -1, count, kernels))
    return torch.cat(responses, 3)


@functools.cache
def _transforms() -> tuple[torch.Tensor, torch.Tensor]:
    """The real 2-D transform, and its inverse for just the outputs that do not wrap around."""
    pixels = torch.cartesian_prod(torch.arange(_SIDE), torch.arange(_SIDE))
    frequencies = pixels[pixels[:, 1] <= _SIDE // 2]
    angles = frequencies @ pixels.T * (2 * math.pi / _SIDE)
    forward = torch.stack([angles.cos(), -angles.sin()], 1)
    mirrored = torch.where(frequencies[:, 1] % (_SIDE // 2) == 0, 1, 2)[:, None, None]
    inverse = (forward * mirrored / _SIDE**2).flatten(0, 1)[:, (pixels < _OUT_SIDE).all(1)]
    return forward.flatten(0, 1), inverse.T.contiguous()
