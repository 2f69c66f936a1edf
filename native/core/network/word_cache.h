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
 public:
  using Block = std::shared_ptr<float[]>;
  using Lease = std::shared_ptr<const void>;

  explicit WordCache(Index bytes) : capacity_(bytes) {}

  // Gives each word its projection, or null. They stay valid for as long as the lease is kept.
  Lease find(const StringSet& words, const float** projections) const {
    std::lock_guard lock(mutex());
    for (Index word = 0; word < words.size(); ++word) {
      const Index number = contents_->words.find(words[word]);
      projections[word] = number < 0 ? nullptr : contents_->projections[number];
    }
    return contents_;
  }

  // Keeps a block, which has the projections of the `chosen` words end to end, `size` cells each.
  void add(const StringSet& words, const std::vector<Index>& chosen, const Block& block, Index size) {
    Index bytes = 0;
    for (Index word : chosen) bytes += (size + words[word].size()) * 4 + kOverhead;
    if (chosen.empty() || bytes > capacity_) return;
    std::shared_ptr<Contents> dropped;  // freed after the lock is released
    std::lock_guard lock(mutex());
    if (contents_->bytes + bytes > capacity_) dropped = std::exchange(contents_, std::make_shared<Contents>());
    contents_->bytes += bytes;
    contents_->blocks.push_back(block);
    // It is grown first, so that a failed allocation leaves no word without its entry.
    contents_->projections.resize(contents_->words.size() + chosen.size());
    for (size_t i = 0; i < chosen.size(); ++i) contents_->projections[contents_->words.add(words[chosen[i]])] = &block[i * size];
  }

 private:
  static constexpr Index kOverhead = 128;  // about the bytes of a word's entries in the tables

  struct Contents {
    StringSet words;
    std::vector<const float*> projections;
    std::vector<Block> blocks;
    Index bytes = 0;
  };

  // One lock serves all caches, so that `fork` can wait for it: the child then gets each one whole.
  static std::mutex& mutex() { return *mutex_; }
  static inline std::mutex* const mutex_ = [] {
#ifndef _WIN32
    pthread_atfork([] { mutex().lock(); }, [] { mutex().unlock(); }, [] { mutex().unlock(); });
#endif
    return new std::mutex;
  }();

  Index capacity_;
  std::shared_ptr<Contents> contents_ = std::make_shared<Contents>();
};

}  // namespace chaintag
