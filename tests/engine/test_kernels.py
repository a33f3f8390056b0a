"""Rules that every kernel file keeps."""

import json
import os
import re
import shutil

import pytest

from napari_gpu_tools.engine.programs import sources
from support import run_python


def test_every_kernel_is_free_of_races_and_stays_in_bounds():
    if shutil.which("oclgrind") is None:
        assert not os.environ.get("CI"), "CI must have Oclgrind"
        pytest.skip("Oclgrind is not installed")
    run = run_python(
        "from support.launch_every_kernel import main; main()",
        launcher=["oclgrind", "--data-races", "--uniform-writes", "--max-errors", "5"],
        NAPARI_GPU_TOOLS_DEVICE="Oclgrind",
        NAPARI_GPU_TOOLS_TUNING=None,
    )
    findings = re.sub(r"\d+ warnings? generated.\n", "", run.stderr)  # of loops it did not unroll
    assert (run.returncode, findings) == (0, "")
    report = json.loads(run.stdout)
    assert "Oclgrind" in report["device"]
    declared = {f"{f}.{name}" for f in sources.families() for name in sources.signatures(f)}
    assert declared - set(report["launched"]) == set()


@pytest.mark.parametrize("family", sources.families())
def test_a_kernel_can_be_cut_out_of_its_file(family):
    whole = sources.program_text(family, {})
    for name in sources.signatures(family):
        text = sources.program_text(family, {}, only=name)
        assert re.findall(r"^KERNEL (\w+)", text, re.MULTILINE) == [name]
        assert (text.count("{"), text.count("\n")) == (text.count("}"), whole.count("\n"))


def test_a_call_builds_the_kernels_it_needs_and_live_editing_the_others():
    code = """
        import time
        from napari_gpu_tools.engine import current_runtime
        from napari_gpu_tools.engine.programs import program as programs
        from napari_gpu_tools.workflow.worker import Worker

        built, build = [], programs._build
        programs._build = lambda *args: (build(*args), built.append(args[1]))[0]
        image = np.ones((40, 300), np.float32)
        gt.gaussian_blur(image, 1)
        print(len(built))
        Worker(lambda: None).preview([], frozenset())
        while len(built) < 11:  # three passes, and marching for eight radii
            time.sleep(0.05)
        gt.gaussian_blur(image, 40)
        print(len(built), len(current_runtime().later_builds))
    """
    run = run_python(code, NAPARI_GPU_TOOLS_TUNING="gpu")
    assert run.stdout.split() == ["1", "11", "0"], run.stderr


@pytest.mark.parametrize("family", sources.families())
def test_portable_and_safe_to_slice(family):
    code = re.sub(r"//.*", "", sources.program_text(family, {}))
    banned = (
        r"\b(double\d*|image[123]d_t|get_global_\w+|get_num_groups|OPENCL EXTENSION|atom_\w+)\b"
    )
    assert re.findall(banned, code) == []
    assert "..." not in code  # OpenCL C 1.2 has no variadic macros, and NVIDIA refuses them
    assert code.count("__kernel") == code.count("#define KERNEL __kernel")
