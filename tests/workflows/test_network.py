"""The workflows that train a dense network and predict with it."""

import re

import h5py
import numpy as np
from harness import ROOT, close, millrace


def shipped(name, status=0, **settings):
    words = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    return millrace("run", ROOT / f"workflows/{name}.yaml", *words, status=status)


def accuracies(done):
    return [float(number) for number in re.findall(r"accuracy = (\S+)", done.stdout)]


def save_images(rng, name, count):
    """Two bright or dark halves, and the class says whether they agree: no line parts that."""
    halves = rng.integers(0, 2, (count, 2))
    labels = (halves[:, 0] == halves[:, 1]).astype("u1")
    images = 60 + 130 * halves.repeat(3, axis=1)[:, :, None] + rng.normal(0, 20, (count, 6, 5))
    # In order of class, so that only shuffled batches can learn.
    order = labels.argsort()
    images = images.clip(0, 255).astype("u1")[order]
    np.save(f"{name}-images.npy", images)
    np.save(f"{name}-labels.npy", labels[order])
    return images, labels[order]


def test_training_and_predicting(rng):
    save_images(rng, "train", 1210)
    # As many as a batch, so that testing shares kernels with training.
    images, labels = save_images(rng, "test", 40)
    done = shipped(
        "train-network",
        images="train-images.npy", labels="train-labels.npy",
        test_images="test-images.npy", test_labels="test-labels.npy",
        classes=2, width=16, batch=40, epochs=3,
    )  # fmt: skip
    assert len(accuracies(done)) == 3
    assert accuracies(done)[-1] > 0.95

    with h5py.File("network.h5") as file:
        w1, b1, w2, b2 = (file[name][()].astype("f8") for name in ("w1", "b1", "w2", "b2"))
    odds = np.exp(np.maximum((images.reshape(40, -1) / 255 - 0.5) @ w1 + b1, 0) @ w2 + b2)
    odds /= odds.sum(1, keepdims=True)
    assert abs(accuracies(done)[-1] - (odds.argmax(1) == labels).mean()) < 1e-6

    again = shipped("predict-network", images="test-images.npy", labels="test-labels.npy")
    assert accuracies(again) == accuracies(done)[-1:]
    table = np.loadtxt("predictions.csv", delimiter=",", skiprows=1)
    close(table, np.stack([odds.argmax(1), odds.max(1)], 1), 1e-5)
    assert not accuracies(shipped("predict-network", images="test-images.npy"))


def test_few_images_are_one_batch_and_odd_labels_are_refused(rng):
    images, labels = save_images(rng, "few", 40)
    np.save("few-images.npy", images.astype("i8"))
    files = dict(images="few-images.npy", labels="few-labels.npy")
    files |= {f"test_{name}": path for name, path in files.items()}
    done = shipped("train-network", **files, classes=2, width=16, epochs=300)
    assert accuracies(done)[-1] > 0.95
    with h5py.File("network.h5") as file:
        assert file["w1"].dtype == "f4"
    np.save("few-labels.npy", 2 * labels.astype("i1") - 1)
    said = shipped("train-network", status=1, **files, classes=2, width=16, epochs=300).stderr
    assert "out of range" in said
