#include "kernel_set.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "compiler.hpp"

namespace tilefold::detail::engine {
namespace {

std::string spelling_of(const std::type_info& type) {
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  if (!name) throw std::bad_alloc();
  return name.get();
}

std::string spelling_of(const job_sizes& sizes) {
  std::string list;
  for (const int size :
       {sizes.element_bytes, sizes.pack, sizes.outer_bytes, sizes.inner_bytes, sizes.value_bytes,
        sizes.components, sizes.state_bytes, sizes.accumulator_bytes, int{sizes.screens},
        sizes.output_pack, int{sizes.replayed}, sizes.kept, int{sizes.integers}}) {
    list += std::to_string(size) + ", ";
  }
  return "job_sizes{" + list + "}";
}

}  // namespace

entry_point::entry_point(const std::type_info& kernel_type, const std::type_info& job_type,
                         std::size_t bytes, source_needs needed)
    : kernel(spelling_of(kernel_type)),
      job(spelling_of(job_type)),
      call_bytes(bytes),
      needs(std::move(needed)) {}

kernel_set& kernel_set::of(std::string text, int architecture) {
  static std::mutex mutex;
  static auto& all =
      *new std::map<std::pair<int, std::string>, kernel_set>;  // other threads may outlast `main`
  const std::scoped_lock lock(mutex);
  const auto [found, is_new] = all.try_emplace({architecture, std::move(text)});
  if (is_new) found->second.key_ = &found->first;
  return found->second;
}

const void* kernel_set::kernel(const entry_point& entry, const job_sizes* sizes, bool has_batches) {
  std::unique_lock finding(mutex_);
  auto& [compiling, loaded] = slots_[{&entry, has_batches}];
  finding.unlock();
  const std::scoped_lock lock(compiling);
  if (loaded != nullptr) return loaded;
  const std::string both = entry.kernel + ", " + entry.job;
  std::string source = has_batches ? "#define TILEFOLD_BATCHES\n" : "";
  source += "#include \"prelude.hpp\"\n";
  for (const std::string& header : entry.needs.headers) source += "#include \"" + header + "\"\n";
  source += "\nnamespace tilefold::detail::engine {\n\n" + key_->second +
            "\nstatic_assert(sizeof(kernel_call<" + both +
            ">) == " + std::to_string(entry.call_bytes) + ");\n";
  if (sizes != nullptr)
    source += "static_assert(sizes_of<" + entry.job + ">() == " + spelling_of(*sizes) + ");\n";
  return loaded = load_kernel(source + "\n}\n", "tilefold::detail::kernel_entry<" + both + ">",
                              key_->first);
}

}  // namespace tilefold::detail::engine
