"""A wrong call gives a compile error that says what is wrong, and the kernels stand alone."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[1] / "include"
CXX = os.environ.get("CXX", "c++")
NVCC = os.environ.get("NVCC")

PROGRAM = """
#include <tilefold/%s.hpp>
#include <vector>
namespace tf = tilefold;
struct host_only { template <class T> T operator()(T x) const { return x; } };
using sum = tf::detail::monoid<float, tf::detail::plus<float>>;
struct host_fold : sum { float add(float, float, long) const { return 0; } };
#ifdef __CUDACC__
struct device_fold : sum { __device__ float finish(float) const { return 0; } };
struct device_only { __device__ float operator()(float x) const { return x; } };
template <class S> __global__ void own(S s) { tf::block::for_each_tile<8>(s, [](auto, long) {}); }
#endif
void call(std::vector<float>& x, std::vector<float>& y, std::vector<int>& n) {
  const auto rows = tf::matrix(x, 2, 2);
  %s;
}
"""


def errors_of(source, cuda=False, flags=()):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / ("call.cu" if cuda else "call.cpp")
        path.write_text(source)
        compiler = [NVCC, "--extended-lambda", "-c"] if cuda else [CXX, "-fsyntax-only"]
        command = [*compiler, *flags, "-std=c++20", "-I", INCLUDE, path]
        done = subprocess.run(command, text=True, capture_output=True, cwd=folder)
    return [line for line in done.stderr.splitlines() if "error:" in line]


class Misuse(unittest.TestCase):
    def expect_one_error(self, call, message, cuda=False, header="tilefold"):
        errors = errors_of(PROGRAM % (header, call), cuda)
        self.assertEqual(len(errors), 1, errors)
        self.assertIn(message, errors[0])

    def test_fast_math(self):
        (error,) = errors_of("#include <tilefold/tilefold.hpp>", flags=["-ffast-math"])
        self.assertIn("Add -fno-fast-math", error)

    def test_wrong_arguments(self):
        self.expect_one_error(
            "tf::reduce_pairs(tf::cpu{}, x, x, y, [](float a) { return a; })",
            "does not take these arguments",
        )

    def test_wrong_positions(self):
        self.expect_one_error(
            "tf::reduce_near(tf::cpu{}, x, n, y, tf::radius(1), std::plus<>{})",
            "a position is the element",
            header="near",
        )

    def test_real_result_for_an_integer_sum(self):
        self.expect_one_error(
            "tf::reduce_rows(tf::cpu{}, rows, n, [](float a) { return a; })",
            "does not fit the fold's type",
        )

    def test_output_too_narrow_for_an_index(self):
        self.expect_one_error(
            "tf::reduce_rows(tf::cpu{}, rows, n, tf::argmin<float>{})",
            "an index needs std::int64_t",
        )

    def test_arguments_of_the_wrong_kind(self):
        for call, message in {
            "tf::matrix(std::vector<float>(4), 2, 2)": "temporary container",
            "tf::reduce_rows(rows, y, host_only{})": "the first argument is",
            "tf::reduce_rows(tf::cpu{}, x, y)": "takes rows",
            "tf::scan_rows(tf::cpu{}, tf::ragged(x, n), rows)": "a ragged scan's output is flat",
        }.items():
            self.expect_one_error(call, message)

    def test_a_reduction_refuses_a_fold_that_needs_its_order(self):
        step = "[](float v) { return tf::recurrence<float>::step{v, v}; }"
        self.expect_one_error(
            f"tf::reduce_rows(tf::cpu{{}}, rows, y, {step}, tf::recurrence<float>{{}})", "scan_rows"
        )

    def test_wrong_scatters(self):
        windows = "tf::scatter_windows(tf::cpu{}, x, y, %s, 3, %s)"
        histogram = "tf::histogram(tf::cpu{}, %s, y, tf::even_edges(0, 1))"
        for call, message in {
            windows % ("host_only{}", "host_only{}"): "a pulse then gets the bin",
            windows % ("[](float v) { return tf::vec{v, v}; }", "tf::box{1}"): "is one number",
            histogram % "x": "counts need an output of",
            histogram % "tf::all_pairs(x, x)": "counts need an output of",
        }.items():
            self.expect_one_error(call, message, header="scatter")

    def test_only_the_headers_that_need_them_include_cub_and_the_ffts(self):
        emulator = Path(__file__).parent / "emulator"
        for header, wanted in {
            "tilefold": [],
            "scatter": ["cub/"],
            "fourier": ["cub/", "cufft.h", "fftw3.h"],
        }.items():
            command = [CXX, "-std=c++20", "-M", "-MG", "-DTILEFOLD_FFTW", "-DTILEFOLD_EMULATOR"]
            paths = subprocess.check_output(
                [*command, "-I", emulator, INCLUDE / f"tilefold/{header}.hpp"], text=True
            )
            self.assertEqual(
                [name for name in ("cub/", "cufft.h", "fftw3.h") if name in paths], wanted
            )

    @unittest.skipUnless(NVCC, "there is no CUDA toolkit")
    def test_wrong_arguments_on_the_gpu(self):
        self.expect_one_error(
            "tf::reduce_rows(tf::gpu{}, rows, y, [] __device__(float a, float b) { return a; })",
            "does not take these arguments",
            cuda=True,
        )

    @unittest.skipUnless(NVCC, "there is no CUDA toolkit")
    def test_code_for_the_other_side(self):
        self.assertEqual(errors_of(PROGRAM % ("tilefold", ""), cuda=True), [])
        for call in (
            "tf::reduce_rows(tf::gpu{}, rows, y, host_only{})",
            "tf::reduce_rows(tf::gpu{}, tf::ragged(x, tf::map<int>(n, host_only{})), y)",
            "tf::reduce_rows(tf::gpu{}, rows, y, host_fold{})",
            "tf::reduce_rows(tf::reference{}, rows, tf::zip(y), tf::folds(device_fold{}))",
            "tf::reduce_pairs(tf::cpu{}, tf::map<float>(x, device_only{}), x, y, std::plus<>{})",
            "tf::scan_rows(tf::gpu{}, rows, y, host_only{})",
            "tf::tabulate(tf::gpu{}, x, tf::generate<long>(2, host_only{}), y,"
            " [] __device__(float a, long) { return a; })",
            "own<<<1, 32>>>(tf::map<float>(x, host_only{}))",
            "tf::reduce_rows(tf::cpu{}, rows, y, [] __device__(float a) { return a; })",
        ):
            with self.subTest(call):
                self.assertRegex(
                    "".join(errors_of(PROGRAM % ("tilefold", call), cuda=True)),
                    "__host__|__device__|tilefold: ",
                )

    def test_the_kernels_include_nothing_from_outside(self):
        for folder in ("core", "block", "kernels"):
            for header in (INCLUDE / "tilefold" / folder).iterdir():
                text = header.read_text().replace("#include <features.h>", "")  # host math only
                self.assertNotIn("#include <", text, header)


if __name__ == "__main__":
    unittest.main()
