"""A project outside the checkout can use the CMake package, with and without CUDA."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
NVCC = os.environ.get("NVCC")


def run(*command):
    done = subprocess.run(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert done.returncode == 0, done.stdout
    return done.stdout


class Package(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        source = cls.folder / "tilefold"
        for name in ("cmake", "include"):
            shutil.copytree(ROOT / name, source / name)
        shutil.copy(ROOT / "CMakeLists.txt", source)
        shutil.copytree(ROOT / "tests/package", cls.folder / "user")

        git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
        run(*git, "init", "--initial-branch=main")
        run(*git, "add", ".")
        run(*git, "commit", "--message=test")
        cls.fetched = f"-DTILEFOLD_URL={source.as_uri()}"

        run("cmake", "--install", os.environ["BUILD"], "--prefix", cls.folder / "prefix")
        cls.installed = f"-DCMAKE_PREFIX_PATH={cls.folder / 'prefix'}"

    def check(self, *options):
        build = self.folder / self.id()
        run("cmake", "-GNinja", "-S", self.folder / "user", "-B", build, *options)
        run("cmake", "--build", build)
        output = run(build / "user")
        self.assertIn("1048576 on 2 threads", output)
        self.assertRegex(output, r"from C\+\+: .* compiled by nvcc")
        return output + run(build / "dft")

    def check_with_cuda(self, option):
        if not NVCC:
            self.skipTest("there is no CUDA toolkit")
        output = self.check(option, f"-DCMAKE_CUDA_COMPILER={NVCC}")
        self.assertRegex(output, "from CUDA: (ran|.*no usable GPU)")

    def test_installed(self):
        self.assertRegex(self.check(self.installed), "-3 by cpu KISS FFT")
        self.assertIn("14 from text", run(self.folder / self.id() / "formula"))

    def test_fetched(self):
        output = self.check(self.fetched, "-DTILEFOLD_KISS_FFT=OFF")
        self.assertRegex(output, "-3 by cpu even times .*has no FFT library")

    def test_fetched_with_fftw(self):
        self.assertRegex(self.check(self.fetched, "-DTILEFOLD_FFTW=ON"), "-3 by cpu FFTW")

    def test_installed_with_cuda(self):
        self.check_with_cuda(self.installed)

    def test_fetched_with_cuda(self):
        self.check_with_cuda(self.fetched)


if __name__ == "__main__":
    unittest.main()
