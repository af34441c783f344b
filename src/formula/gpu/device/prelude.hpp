// What every generated source includes. Kernels and their steps name their own headers.
#pragma once

#include "../../ir/arithmetic.hpp"
#include "../../ir/lattice.hpp"
#include "../../ir/softmax.hpp"
#include "../../ir/weighted.hpp"
#include "long_vectors.hpp"
#include "parts.hpp"
#include "tilefold/core/goals.hpp"
#include "tilefold/core/half_floats.hpp"
#include "tilefold/core/ranking.hpp"
#include "tilefold/core/recurrence.hpp"
#include "tilefold/core/several.hpp"
#include "tilefold/kernels/continued.hpp"
#include "tilefold/kernels/entry.hpp"
