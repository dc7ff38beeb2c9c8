"""Whole builds, with their own tests, of Debian's source packages."""

import subprocess
from dataclasses import dataclass


@dataclass
class Package:
    script: str
    ignored: tuple = ()  # files that depend on the environment, to which buildguard adds
    has_restartable_jobs: bool = True


PACKAGES = {
    "libyaml": Package(
        "fakeroot sh -ec 'autoreconf -fi; ./configure; make -j2; make check; "
        'make install DESTDIR=$PWD/staged; find staged -printf "%p %u %m\\n" | sort\''
    ),
    "cjson": Package(
        "cmake -B out -DENABLE_CJSON_UTILS=ON; make -C out -j2; make -C out test",
        # Any added variable changes the order of its lines.
        ignored=("work/out/CMakeFiles/Makefile2",),
    ),
    "fribidi": Package(
        "meson setup out -Ddocs=false; ninja -C out -j2; meson test -C out --num-processes 1",
        ignored=("work/out/meson-logs/testlog.*",),
    ),
    "rust-fnv": Package("cargo test --offline -j2", has_restartable_jobs=False),
}


def fetch(name, cache):
    """Unpacks the package in `cache`, from the system's Debian mirror, with lists of its own."""
    source = cache / name
    if source.exists():
        return source
    for directory in ("lists/partial", "downloads"):
        (cache / directory).mkdir(parents=True, exist_ok=True)
    targets = ["apt-get", "indextargets", "--format", "deb-src $(REPO_URI) $(RELEASE) main"]
    lines = subprocess.check_output([*targets, "Label: Debian"], text=True).splitlines()
    (cache / "sources.list").write_text("".join(f"{line}\n" for line in sorted(set(lines))))
    settings = [
        f"Dir::Etc::SourceList={cache}/sources.list",
        "Dir::Etc::SourceParts=-",
        f"Dir::State::Lists={cache}/lists",
        f"Dir::Cache={cache}",
    ]
    apt = ["apt-get", "-qq", *(f"--option={setting}" for setting in settings)]
    downloads = cache / "downloads"
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "source", "--download-only", name], cwd=downloads, check=True)
    description = max(downloads.glob(f"{name}_*.dsc"))
    subprocess.run(["dpkg-source", "-q", "--no-check", "-x", description, source], check=True)
    return source
