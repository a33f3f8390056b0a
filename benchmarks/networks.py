"""U-Nets against torch: a step of training, and a prediction.

Both sides start from the same weights, work on arrays that are on the device, and are checked to
give the same prediction. torch runs on CUDA where it can, in float32 without and with TF32.
"""

import argparse
import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from timing import kernel_times, median_ms

import napari_gpu_tools as gt
from napari_gpu_tools import nn

NETWORKS = {(8, 16, 32): (4, 1, 64, 64), (16, 32, 64, 96): (16, 1, 128, 128)}  # and their batches


def load_torch():
    import torch
    import torch._dynamo  # which its optimisers would import on first use

    device = "cuda" if torch.cuda.is_available() else "cpu"
    ones = torch.ones(1, 1, 8, 8, device=device)
    torch.nn.functional.conv2d(ones, ones)  # loads cuDNN
    return torch, device


def our_calls(widths, batch, image):
    net, loss = nn.UNet(1, 1, widths).initialize(0), nn.MSELoss()
    optimizer = nn.Adam(net.parameters(), 1e-4)
    weights = [np.asarray(parameter.value) for parameter in net.parameters()]
    batch, image = gt.to_device(batch), gt.to_device(image)

    def step():
        loss.forward(net.forward(batch), batch)
        net.backward(loss.backward())
        optimizer.step()

    return weights, {"prediction": partial(net.predict, image), "step": step}


def torch_calls(torch, device, widths, weights, batch, image):
    functional = torch.nn.functional
    tensors = [torch.tensor(array, device=device, requires_grad=True) for array in weights]
    optimizer = torch.optim.Adam(tensors, 1e-4)
    batch, image = torch.tensor(batch, device=device), torch.tensor(image, device=device)

    def net(x):
        remaining, skipped = iter(tensors), []

        def twice(x):
            for _ in range(2):
                x = functional.conv2d(x, next(remaining), next(remaining), padding=1).relu_()
            return x

        for _ in widths[1:]:
            skipped.append(twice(x))
            x = functional.max_pool2d(skipped[-1], 2)
        x = twice(x)
        while skipped:
            x = twice(torch.cat([skipped.pop(), functional.interpolate(x, scale_factor=2)], 1))
        return functional.conv2d(x, *remaining)

    def step():
        functional.mse_loss(net(batch), batch).backward()
        optimizer.step()
        optimizer.zero_grad()

    return {"prediction": torch.no_grad()(partial(net, image)), "step": step}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", type=Path, help="a JSON file for the results")
    parser.add_argument("--kernels", action="store_true", help="list the time in each kernel")
    options, started = parser.parse_args(), time.perf_counter()
    device, random = gt.get_device(), np.random.default_rng(0)
    side = 512 if device.kind == "cpu" else 2048
    image = random.random((1, 1, side, side), np.float32)
    batches = {widths: random.random(shape, np.float32) for widths, shape in NETWORKS.items()}
    timed = partial(median_ms, enough_seconds=0.15)

    # torch loads while our kernels are built. Nothing is timed until both are done.
    loading, ours, predictions = ThreadPoolExecutor().submit(load_torch), {}, {}
    for widths, batch in batches.items():
        ours[widths] = _, calls = our_calls(widths, batch, image)
        predictions[widths] = np.asarray(calls["prediction"]())
        calls["step"]()
    torch, place = loading.result()
    print(f"Device: {device.name}. torch {torch.__version__} on {place}. Prediction of {side}².")

    rows = {}
    for widths, (weights, calls) in ours.items():
        torch.backends.cudnn.allow_tf32 = False
        theirs = torch_calls(torch, place, widths, weights, batches[widths], image)
        reference = theirs["prediction"]().cpu().numpy()
        error = np.abs(predictions[widths] - reference).max() / np.abs(reference).max()
        assert error < 1e-4, f"The predictions differ by {error:.1e} of the largest value"
        for job, call in calls.items():
            row = {"ours": timed(call, gt.synchronize)}
            for name in ("torch", "torch, TF32") if place == "cuda" else ("torch",):
                torch.backends.cudnn.allow_tf32 = "TF32" in name
                row[name] = timed(theirs[job], getattr(torch, place).synchronize)
            rows[title := f"U-Net {', '.join(map(str, widths))}: {job}"] = row
            print(f"{title}: " + "; ".join(f"{name} {ms:.2f} ms" for name, ms in row.items()))
            if options.kernels:
                with kernel_times() as (spent, launches):
                    call()
                parts = [f"{name} {launches[name]}× {ms:.2f}" for name, ms in spent.most_common()]
                print("   ", ", ".join(parts))
    print(f"{time.perf_counter() - started:.0f} s in all")
    if options.save:
        results = {"device": device.name, "torch": torch.__version__, "side": side, "ms": rows}
        options.save.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
