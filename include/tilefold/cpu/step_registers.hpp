// A SIMD step of reals, in registers of so many bytes. A loop over an array would keep a running
// value in memory, and turn its minima into branches.
#pragma once

#include <cstring>

#include "simd.hpp"

namespace tilefold::detail {

template <real T, int Bytes>
class step_registers {
 public:
  explicit step_registers(T all) {
    T lanes[width];  // GCC would fill a vector lane by lane
    simd_each<width>([&](int k) { lanes[k] = all; });
    repeat<count>([&](int k) { std::memcpy(&parts_[k], lanes, Bytes); });
  }
  explicit step_registers(const T* from) {
    repeat<count>([&](int k) { std::memcpy(&parts_[k], from + k * width, Bytes); });
  }
  void store(T* to) const {
    repeat<count>([&](int k) { std::memcpy(to + k * width, &parts_[k], Bytes); });
  }

  step_registers operator+(const step_registers& other) const {
    return with(other, [](part& x, const part& y) { x += y; });
  }
  step_registers operator-(const step_registers& other) const {
    return with(other, [](part& x, const part& y) { x -= y; });
  }
  step_registers operator*(const step_registers& other) const {
    return with(other, [](part& x, const part& y) { x *= y; });
  }
  /// As `lesser` and `greater`, so a NaN in `other` is left out.
  step_registers min(const step_registers& other) const {
    return with(other, [](part& x, const part& y) { x = y < x ? y : x; });
  }
  step_registers max(const step_registers& other) const {
    return with(other, [](part& x, const part& y) { x = x < y ? y : x; });
  }

 private:
  using part [[gnu::vector_size(Bytes)]] = T;
  static constexpr int width = Bytes / sizeof(T), count = simd_step / width;

  template <class F>
  step_registers with(const step_registers& other, const F& f) const {
    step_registers result = *this;
    repeat<count>([&](int k) { f(result.parts_[k], other.parts_[k]); });
    return result;
  }

  part parts_[count];
};

}  // namespace tilefold::detail
