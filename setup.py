"""Package metadata. `plugin/` installs as `deepacc_plugin`, with `icons/` inside it."""

import re
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).parent
VERSION = re.search(
    r'__version__ = "(.+)"', (ROOT / "deepacc_core/support/version.py").read_text("utf-8")
)
README = ROOT / "README.md"

# Where wheels exist. The PyMOL wheel's other builds lack libraries that they link to.
PYMOL_LOADS = 'sys_platform == "linux" and platform_machine == "x86_64"'
HAS_PYMOL = f'{PYMOL_LOADS} and python_version < "3.14"'
HAS_TMOL = f'({PYMOL_LOADS}) or (sys_platform == "darwin" and platform_machine == "arm64")'
HAS_BIOTITE = 'platform_machine != "aarch64"'
HAS_TORCH = 'sys_platform != "darwin" or platform_machine != "x86_64"'

EXTRAS = {
    # Later PyQt5 releases crash on PyMOL's first window.
    "pymol": [f"pymol-open-source==3.2.0a0; {HAS_PYMOL}", f"PyQt5==5.15.11; {HAS_PYMOL}"],
    "refine": [f"tmol>=0.2,<0.3; {HAS_TMOL}"],
    "language": [f"transformers>=4.45; {HAS_TORCH}"],
    "dask": ["distributed>=2024.8"],
}
EXTRAS["all"] = sorted({requirement for extra in EXTRAS.values() for requirement in extra})
EXTRAS["test"] = [
    "pytest>=8",
    "hypothesis",
    "modelcif",
    "ruff",
    "mypy",
    "setuptools",
    "wheel",
]


class BuildWithBundleInfo(build_py):
    """Also ship bundle_info.xml, from which `deepacc install chimerax` builds the bundle."""

    def run(self):
        super().run()
        if not self.editable_mode:
            self.copy_file("bundle_info.xml", str(Path(self.build_lib, "deepacc_plugin")))


setup(
    name="deepacc",
    version=VERSION and VERSION[1],
    description="Per-residue accuracy and signed distance errors of protein structures",
    long_description=README.read_text("utf-8") if README.exists() else "",
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.11",  # ChimeraX has 3.11, and pip's PyMOL 3.13 at most
    packages=[
        *find_packages(ROOT, include=["deepacc_core*"]),
        "deepacc_plugin",
        "deepacc_plugin.icons",
        *(f"deepacc_plugin.{name}" for name in find_packages(ROOT / "plugin")),
    ],
    package_dir={"deepacc_plugin": "plugin", "deepacc_plugin.icons": "icons"},
    package_data={
        "": [
            f"**/*.{extension}"
            for extension in (
                "safetensors",
                "onnx",
                "npz",
                "json",
                "tsv",
                "pdb",
                "md",
                "html",
                "svg",
                "png",
            )
        ]
    },
    install_requires=[
        "numpy>=1.24",
        "scipy>=1.11",
        "gemmi>=0.7.5",
        f"biotite>=1.2; {HAS_BIOTITE}",
        f"torch>=2.6; {HAS_TORCH}",
        "onnxruntime>=1.20",
        "safetensors>=0.4",
        "matplotlib>=3.6",
        "tqdm>=4.60",
        "numba>=0.60",
        "scikit-image>=0.22",
    ],
    cmdclass={"build_py": BuildWithBundleInfo},
    extras_require=EXTRAS,
    entry_points={"console_scripts": ["deepacc = deepacc_core.cli:main"]},
)
