// Asks the processor which builds of the kernels it can run. cmake/builds.cmake has their flags.
#pragma once

#include <vector>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace chaintag {

#if defined(__x86_64__)
// __builtin_cpu_supports would need a runtime library that Clang does not link on Windows.
struct Cpuid {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;  // they stay 0 for a leaf that the processor lacks
  Cpuid(unsigned leaf, unsigned subleaf) { __get_cpuid_count(leaf, subleaf, &eax, &ebx, &ecx, &edx); }
};

// XCR0: the kinds of register that the operating system saves when it switches threads.
inline unsigned saved_registers() {
  unsigned low, high;
  asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}
#endif

// The builds' names, from the slowest to the fastest.
inline std::vector<const char*> supported_builds() {
  std::vector<const char*> builds{"baseline"};
#if defined(__x86_64__)
  // The bits of leaf 1, of leaf 7, of its subleaf 1 and of XCR0, as Intel's manual numbers them.
  constexpr unsigned kFma = 1u << 12, kXgetbv = 1u << 27, kAvx = 1u << 28;
  constexpr unsigned kAvx2 = 1u << 5, kF = 1u << 16, kDq = 1u << 17, kBw = 1u << 30, kVl = 1u << 31, kVnni = 1u << 11;
  constexpr unsigned kBf16 = 1u << 5;
  constexpr unsigned kYmm = 0x06, kZmm = 0xE0;
  auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };

  const Cpuid basic(1, 0), extended(7, 0);
  if (!has(basic.ecx, kFma | kXgetbv | kAvx) || !has(saved_registers(), kYmm) || !has(extended.ebx, kAvx2)) return builds;
  builds.push_back("avx2");
  if (!has(saved_registers(), kZmm) || !has(extended.ebx, kF | kDq | kBw | kVl)) return builds;
  builds.push_back("avx512");
  if (extended.eax >= 1 && has(Cpuid(7, 1).eax, kBf16) && has(extended.ecx, kVnni)) builds.push_back("avx512bf16");
#elif defined(__aarch64__) && defined(__linux__)
  constexpr unsigned long kDotProduct = 1 << 20;  // HWCAP_ASIMDDP, which old C libraries lack
  if (getauxval(AT_HWCAP) & kDotProduct) builds.push_back("dotprod");
#endif
  return builds;
}

}  // namespace chaintag
