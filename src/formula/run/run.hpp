// The steps of `run`, which takes a call through the engine.
#pragma once

#include "../call/program.hpp"
#include "execute.hpp"

namespace tilefold::detail::engine {

/// Throws the fault's error if a probe that needs no arrays finds it. False for any other probe.
bool check_on_host(const fault_check& check, const typed_call& probe);
/// Runs a probe by `run()`, into arrays of its own, and gives the value that it finds.
std::optional<index_t> found_by(typed_call& probe, const std::function<void()>& run);
[[noreturn]] void report_fault(const fault_check& check, const typed_call& probe, index_t value);

/// Runs the program that a call is prepared into. That of `pairs` counts each row.
plan run_program(const formula::executor& on, const call& given, const formula::output& to);
plan run_pairs(const formula::executor& on, const call& given, const formula::output& to);

/// For a histogram: finds the range of its values, for which it waits, and then runs it.
plan run_with_range(const formula::executor& on, const call& given, const formula::output& to);

/// Whether `dtype` or an output asks for reals of 16 bits.
bool has_half_results(const call& given, const formula::output& to);
plan run_with_half_results(const formula::executor& on, const call& given,
                           const formula::output& to);

plan run_across_ranks(const formula::executor& on, const call& given, const formula::output& to);

plan run_fourier(const formula::executor& on, const call& given, const formula::output& to);
description describe_fourier(const call& given);

}  // namespace tilefold::detail::engine
