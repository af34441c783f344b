// What a source includes for the kernels of a call in pieces.
#pragma once

#include "sums.hpp"
#include "tilefold/kernels/continued.hpp"
