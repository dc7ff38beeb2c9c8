"""The images, in one archive of the form that `docker save` writes. No engine is needed for it."""

import hashlib
import json
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

from cluster import HERE, SOURCE_DIR


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def copy_libraries(program, root):
    for library in re.findall(r"(/\S+) \(0x", output_of("ldd", program)):
        copy = root / library.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, copy)


def add_program(program, root):
    (root / "bin").mkdir(parents=True, exist_ok=True)
    shutil.copy(program, root / "bin")
    copy_libraries(program, root)


def make_busybox(root):
    busybox = Path(output_of(SOURCE_DIR / "tests/lab/guest-kernel").strip()) / "busybox"
    (root / "bin").mkdir(parents=True)
    shutil.copy(busybox, root / "bin")
    for name in set(output_of(busybox, "--list").split()) - {"busybox"}:
        (root / "bin" / name).symlink_to("busybox")


def make_project(root):
    """Its compilers are stand-ins, since real ones are too slow in the guest."""
    add_program(shutil.which("make"), root)
    # busybox is static, and the shim works only in dynamic programs.
    add_program(shutil.which("dash"), root)
    (root / "bin/sh").symlink_to("dash")
    for name, source in ("gcc", "lab/replay-cc.c"), ("g++", "release/heap-cc.c"):
        source = SOURCE_DIR / "tests" / source
        output_of("cc", "-O2", "-D_GNU_SOURCE", "-o", root / "bin" / name, source)
    # Spilling needs libgcc_s, which any image with a real compiler has.
    copy_libraries(output_of("cc", "-print-file-name=libstdc++.so.6").strip(), root)
    for name in "tmp", "work":
        (root / name).mkdir()
        (root / name).chmod(0o1777)
    shutil.copy(HERE / "project.mk", root / "work/Makefile")
    # What each compile holds, in MiB, at steps of 0.1 s.
    rise = range(8, 200, 8)
    curves = {
        "fast": [*rise, *[200] * 25],
        # The kubelet looks at memory every 10 s, and its figures may be as old again.
        "long": [*rise, *[200] * 400],
        # The start leaves time for a resize. The end outlasts the start of a compile that is run
        # again after a second resize.
        "late": [*[8] * 200, *rise, *[200] * 500],
    }
    for name, curve in curves.items():
        text = " ".join(["100", *(str(mib * 1024) for mib in curve)])
        for number in range(1, 9):
            (root / f"work/{name}{number}.c").write_text(text)


def write_archive(work, tools, buildguard_tree):
    """Writes work/images.tar."""
    roots = work / "layers"
    make_busybox(roots / "busybox")
    make_project(roots / "project")
    shutil.copytree(buildguard_tree, roots / "buildguard/usr/local", symlinks=True)
    add_program(tools / "debian/usr/bin/prometheus-node-exporter", roots / "exporter")
    project = {"Cmd": ["make", "-j16"], "WorkingDir": "/work"}
    images = {
        "pause": (["busybox"], {"Cmd": ["sh", "-c", "trap exit TERM; sleep 1d & wait"]}),
        "buildguard-busybox": (["busybox", "buildguard"], {}),
        "your-image": (["busybox", "project"], project),
        "your-image-with-buildguard": (["busybox", "project", "buildguard"], project),
        "node-exporter": (["busybox", "exporter"], {"Cmd": ["prometheus-node-exporter"]}),
    }

    contents = work / "archive"
    contents.mkdir()
    digests = {}
    for root in roots.iterdir():
        layer = contents / f"{root.name}.tar"
        output_of("tar", "--owner=0", "--group=0", "--mode=a+rX", "-cf", layer, "-C", root, ".")
        digests[root.name] = f"sha256:{hashlib.sha256(layer.read_bytes()).hexdigest()}"
    manifest = []
    for name, (layers, settings) in images.items():
        config = {
            "architecture": "amd64",
            "os": "linux",
            "config": {"Env": ["PATH=/usr/local/bin:/bin"], **settings},
            "rootfs": {"type": "layers", "diff_ids": [digests[layer] for layer in layers]},
        }
        (contents / f"{name}.json").write_text(json.dumps(config))
        # Kubernetes always pulls an image that is tagged `latest`.
        tag = f"{name}:{'latest' if name == 'pause' else '1'}"
        files = [f"{layer}.tar" for layer in layers]
        manifest.append({"Config": f"{name}.json", "RepoTags": [tag], "Layers": files})
    (contents / "manifest.json").write_text(json.dumps(manifest))
    with tarfile.open(work / "images.tar", "w") as archive:
        for path in contents.iterdir():
            archive.add(path, path.name)
