"""SFD the plain way, from the paper's equations: the kernel's reference and its speed baseline."""

import cv2
import numpy as np

ZERO = 1e-7


def outlines(mask):
    contours, tree = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    return [c[:, 0] for i, c in enumerate(contours) if tree[0, i, 3] < 0]


def phase(z):
    return np.arctan2(np.where(abs(z.imag) > ZERO, z.imag, 0), z.real) * (abs(z) > ZERO)


def component(points, samples):
    """Equations 1 to 3, and the centre."""
    z = points[:, 0] + 1j * points[:, 1]
    z = np.append(z[0], z[::-1])  # closed, and clockwise
    arc = np.append(0, np.cumsum(abs(np.diff(z))))
    f = np.fft.fft(np.interp(np.arange(samples) * arc[-1] / samples, arc, z))
    f *= np.exp(-1j * phase(f[1]) * np.arange(samples))
    return np.append(abs(f), phase(f)), f[0] / samples


def level(mask, samples):
    """Equations 4 to 8."""
    found = [component(points, samples) for points in outlines(mask)]
    if not found:
        return np.zeros(6 * samples + 2)
    g, centres = map(np.array, zip(*found, strict=True))
    d = centres.mean() - complex(mask.shape[1] - 1, mask.shape[0] - 1) / 2
    return np.concatenate([g.mean(axis=0), g.std(axis=0), g.max(axis=0), [phase(d), abs(d)]])


def plain_sfd(grey, levels=256, samples=64):
    """Equations 9 to 13."""
    grey = grey.astype(int) * levels // 256 if levels < 256 else grey
    h = []
    for side in (np.less, np.greater_equal):
        g = np.array([level(side(grey, i), samples) for i in range(levels)])
        total = np.where(abs(g.mean(axis=0)) > 1e-6, g.sum(axis=0), np.inf)
        eta = np.clip(np.arange(levels) @ g / total, 0, levels - 1)
        h += [g.mean(axis=0), g.std(axis=0), g.max(axis=0), eta]
    return np.concatenate(h)
