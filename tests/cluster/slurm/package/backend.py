"""Builds an empty wheel, after compiling with a job for each CPU that Slurm has promised."""

import os
import subprocess
import zipfile


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    subprocess.run(["make", "-j" + os.environ["SLURM_CPUS_ON_NODE"]], check=True)
    name = "kernels-1-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(wheel_directory, name), "w") as wheel:
        wheel.writestr(
            "kernels-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: kernels\nVersion: 1\n"
        )
        wheel.writestr("kernels-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("kernels-1.dist-info/RECORD", "")
    return name
