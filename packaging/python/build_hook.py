"""Runs the autotools build for hatchling, and says where its results go in the wheel.

packaging/make-release builds for other platforms. It names its finished tree in
BUILDGUARD_WHEEL_TREE, and that tree's platform tag in BUILDGUARD_WHEEL_PLATFORM.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class AutotoolsHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if sys.platform != "linux":
            sys.exit("buildguard runs on Linux only")
        self.tree = Path(tempfile.mkdtemp(prefix="buildguard-wheel-"))
        self.stage()
        packaging = Path(self.root, "packaging")

        # The programs use nothing of Python's, so one wheel serves every version.
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        platform = os.environ.get("BUILDGUARD_WHEEL_PLATFORM", platform)
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")
        build_data["shared_scripts"] = {str(p): p.name for p in sorted(self.tree.glob("bin/*"))}
        # File by file, since hatchling would filter a directory as if it were source.
        build_data["shared_data"] = {
            str(path): str(path.relative_to(self.tree))
            for path in sorted([*self.tree.glob("lib/**/*"), *self.tree.glob("share/**/*")])
            if path.is_file()
        }
        # The module has its own programs and shim: `pip install --target` and its like keep no
        # prefix in which to find the others. They lie beside it, because the link that outlasts an
        # uninstall would keep a directory that imports as an empty package.
        build_data["force_include"] = {
            str(packaging / "python/buildguard"): "buildguard",
            str(self.tree / "bin"): "buildguard.libs/bin",
            str(self.tree / "lib"): "buildguard.libs/lib",
        }

    def stage(self) -> None:
        stage = Path(self.root, "packaging/stage")
        if finished := os.environ.get("BUILDGUARD_WHEEL_TREE"):
            shutil.copytree(finished, self.tree, dirs_exist_ok=True)
        elif subprocess.call(["sh", str(stage), str(self.tree), "json"]) != 0:
            shutil.rmtree(self.tree)
            sys.exit(1)  # The script has said why; a traceback would bury that.
        # A wheel cannot hold a link, and a copy will not do. The wrapper makes it on first use.
        (self.tree / "lib/buildguard/libbuildguard-libasan.so").unlink()
        detour = self.tree / "lib/buildguard/for-libasan.so"
        detour.mkdir()
        (detour / "README").write_text(
            "Where buildguard cannot make its link, it preloads the shim by a path through here.\n"
            "AddressSanitizer aborts unless the first library has libasan.so in its path.\n"
        )

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self.tree)
