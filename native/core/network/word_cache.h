// The projections of recent words, kept between calls. A projection depends on its word alone, so
// one from the cache is the very one that would be computed.
#pragma once

#include <mutex>

#ifndef _WIN32
#include <pthread.h>
#endif

#include "matrix.h"
#include "text/string_set.h"

namespace chaintag {

// Projections are never changed or moved. When the cache is full it starts afresh, and the old ones
// are freed once no call reads them. Any thread may use it, in a forked child too.
class WordCache {
  struct Contents {
    StringSet words;
    std::vector<const float*> projections;
    Buffer<float> cells;  // All are allocated at once, so that they can have huge pages.
    Index used_cells = 0, bytes = 0;
  };

 public:
  using Lease = std::shared_ptr<const void>;

  // Room for the projections of some words, end to end.
  struct Block {
    std::shared_ptr<Contents> owner;
    float* cells = nullptr;
  };

  // A projection has `size` cells.
  WordCache(Index bytes, Index size) : capacity_(bytes), size_(size) {}

  // Gives each word its projection, or null. They stay valid for as long as the lease is kept.
  Lease find(const StringSet& words, const float** projections) const {
    std::lock_guard lock(mutex());
    contents_->words.find_each(words, [&](Index word, Index number) { projections[word] = number < 0 ? nullptr : contents_->projections[number]; });
    return contents_;
  }

  // A block for the `chosen` words. If they are too many for the cache, it is no part of it.
  Block reserve(const StringSet& words, const std::vector<Index>& chosen) {
    Index bytes = 0;
    for (Index word : chosen) bytes += (size_ + words[word].size()) * 4 + kOverhead;
    std::shared_ptr<Contents> dropped;  // freed after the lock is released
    std::lock_guard lock(mutex());
    const bool fits = bytes <= capacity_;
    if (fits && contents_->bytes + bytes > capacity_) dropped = std::exchange(contents_, std::make_shared<Contents>());
    const std::shared_ptr<Contents> owner = fits ? contents_ : std::make_shared<Contents>();
    if (!owner->cells) owner->cells = allocate<float>((fits ? capacity_ : bytes) / 4);
    owner->bytes += bytes;
    return {owner, &owner->cells[std::exchange(owner->used_cells, owner->used_cells + chosen.size() * size_)]};
  }

  // Lets later calls find the projections that a block has been given.
  void add(const StringSet& words, const std::vector<Index>& chosen, const Block& block) {
    std::lock_guard lock(mutex());
    if (block.owner != contents_) return;
    // It is grown first, so that a failed allocation leaves no word without its entry.
    contents_->projections.resize(contents_->words.size() + chosen.size());
    for (size_t i = 0; i < chosen.size(); ++i) contents_->projections[contents_->words.add(words[chosen[i]])] = block.cells + i * size_;
  }

 private:
  static constexpr Index kOverhead = 128;  // about the bytes of a word's entries in the tables

  // One lock serves all caches, so that `fork` can wait for it: the child then gets each one whole.
  static std::mutex& mutex() { return *mutex_; }
  static inline std::mutex* const mutex_ = [] {
#ifndef _WIN32
    pthread_atfork([] { mutex().lock(); }, [] { mutex().unlock(); }, [] { mutex().unlock(); });
#endif
    return new std::mutex;
  }();

  Index capacity_, size_;
  std::shared_ptr<Contents> contents_ = std::make_shared<Contents>();
};

}  // namespace chaintag
