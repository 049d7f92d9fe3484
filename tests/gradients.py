"""Checks gradients against central differences of the same expression in NumPy, in f64."""

import numpy as np
from harness import close, run
from scipy import ndimage, signal, special

NAMESPACE = {
    **vars(np),
    **{name: getattr(special, name) for name in ("erf", "erfc")},
    **{"a" + name: getattr(np, "arc" + name) for name in ("sin", "cos", "tan", "tan2")},
    "min": lambda a, b=None, **more: np.min(a, **more) if b is None else np.minimum(a, b),
    "max": lambda a, b=None, **more: np.max(a, **more) if b is None else np.maximum(a, b),
    "signal": signal,
    "ndimage": ndimage,
    "abs": np.abs,
    "round": np.round,
    "complex": lambda a, b: a + 1j * b,
    "correlate": lambda a, w, **more: ndimage.correlate(a, np.asarray(w), **more),
    "gaussian": ndimage.gaussian_filter,
}


def differences(function, x, step=1e-6):
    """The gradient of a real function, by both parts if `x` is complex."""
    x = np.array(x)
    gradient = np.zeros_like(x)
    for place in np.ndindex(x.shape):
        for direction in (1, 1j) if np.iscomplexobj(x) else (1,):
            offset = np.zeros_like(x)
            offset[place] = direction * step
            gradient[place] += (
                direction * (function(x + offset) - function(x - offset)) / (2 * step)
            )
    return gradient


def check(cases, rng, by="x", names=None, tolerance=1e-6, **inputs):
    """A case is an expression, or a pair of ours and NumPy's. Each is weighed at random, and its
    gradients by the inputs in `by` are all stacked, so that they share kernels."""
    units, wanted, weights = [], {name: [] for name in by.split()}, {}
    for number, case in enumerate(cases):
        ours, theirs = (case, case) if isinstance(case, str) else case

        def value(theirs=theirs, **changed):
            return np.asarray(eval(theirs, {**NAMESPACE, **(names or {}), **inputs, **changed}))

        weight = rng.standard_normal(value().shape)
        if np.iscomplexobj(value()):
            weight = weight + 1j * rng.standard_normal(weight.shape)
        weights[f"weight_{number}"] = weight
        # Every input takes part, so that a case need not use them all.
        rest = "".join(f" + 0 * sum(real({name}))" for name in wanted)
        units.append(f'loss_{number}: "sum(real(weight_{number} * ({ours}))){rest}"')
        for name, found in wanted.items():

            def loss(x, name=name, weight=weight, value=value):
                return (weight * value(**{name: x})).real.sum()

            found.append(differences(loss, inputs[name]))
    for name in wanted:
        each = ", ".join(f"grad(loss_{number}, {name})" for number in range(len(cases)))
        units.append(f'by_{name}: "[{each}]"')
    out = run("\n".join(units), outputs=[f"by_{name}" for name in wanted], **inputs, **weights)
    for name, found in wanted.items():
        for case, got, want in zip(cases, out[f"by_{name}"], found):
            close(got, want, tolerance, f"{case} by {name}")
