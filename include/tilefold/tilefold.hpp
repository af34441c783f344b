// Tilefold: reductions, scans and tables of functions, on a GPU or a CPU. Include this,
// or scatter.hpp for windows and histograms too, fourier.hpp for Fourier sums, or near.hpp for
// near pairs.
#pragma once

// IWYU pragma: begin_exports
#include "compare.hpp"
#include "core/folds.hpp"
#include "core/math.hpp"
#include "core/ranking.hpp"
#include "core/recurrence.hpp"
#include "core/several.hpp"
#include "print.hpp"
#include "reduce.hpp"
#include "scan.hpp"
#include "tabulate.hpp"
#ifdef TILEFOLD_KERNELS
#include "launch.hpp"
#endif
// IWYU pragma: end_exports
