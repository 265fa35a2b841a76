#include "plugins/compare/stored_hashes.hpp"

#include <deque>
#include <future>
#include <weir/builder.hpp>

namespace weir::compare {
namespace {

// A slot has a row's number plus one, under some bits of its hash. A free one is 0.
constexpr uint64_t number_bits = (uint64_t{1} << 40U) - 1;

uint64_t mark_of(const RowHash& hash) { return hash[1] & ~number_bits; }
size_t slice_of(const RowHash& hash, size_t slices) { return (hash[1] & number_bits) % slices; }
size_t home_of(const RowHash& hash, size_t slots) {
  return static_cast<size_t>((Int128{hash[0] >> 1U} * slots) >> 63U);
}

}  // namespace

StoredHashes::StoredHashes(const Context& context, const std::function<void(const BatchVisitor&)>& scan)
    : context_(context),
      memory_bytes_(static_cast<size_t>(context.own_memory_bytes())),
      hashes_(context, memory_bytes_ / 4),
      all_slices_(context, 0) {
  hash_rows_of(scan);
  repeats_.resize(hashes_.size() / sizeof(RowHash));
  build_index();
}

// Some rows are hashed on another thread while the target reads the next.
void StoredHashes::hash_rows_of(const std::function<void(const BatchVisitor&)>& scan) {
  std::vector<Batch> held;
  size_t held_bytes = 0;
  std::future<void> hashing;
  const auto hand_over = [&] {
    if (hashing.valid()) hashing.get();
    held_bytes = 0;
    hashing = std::async(std::launch::async, [this, batches = std::exchange(held, {})] {
      for (const Batch& batch : batches) hashes_.append_values<RowHash>(hash_rows(batch));
    });
  };
  scan([&](const Batch& batch) {
    held_bytes += held.emplace_back(batch).byte_size();
    if (held_bytes >= batch_bytes) hand_over();
  });
  hand_over();
  hashing.get();
}

template <class SlotAt>
size_t StoredHashes::probe(const RowHash& hash, const SlotAt& slot_at) {
  for (size_t place = home_of(hash, slots_per_slice_);;
       place = place + 1 < slots_per_slice_ ? place + 1 : 0) {
    const uint64_t slot = slot_at(place);
    if (slot == 0 || ((slot & ~number_bits) == mark_of(hash) && at((slot & number_bits) - 1) == hash))
      return place;
  }
}

void StoredHashes::insert(const std::vector<Entry>& entries) {
  // Each look is a cache miss, so all are started before the first is needed.
  for (const Entry& entry : entries) __builtin_prefetch(&slice_[home_of(entry.hash, slots_per_slice_)]);
  for (const auto& [hash, number] : entries) {
    uint64_t& slot = slice_[probe(hash, [&](size_t place) { return slice_[place]; })];
    if (slot != 0) repeats_[number] = true;
    if (slot == 0) slot = mark_of(hash) | (number + 1);
  }
}

void StoredHashes::build_index() {
  const size_t slots = size() + (size() / 4);
  slices_ = 1 + (slots * sizeof(uint64_t) / (memory_bytes_ / 4 * 3));
  // The slices do not get quite equal shares.
  slots_per_slice_ = (slots / slices_) + 256;
  const auto fill_slice = [&](size_t count, const auto& entry_at) {
    constexpr size_t at_once = 32;
    slice_.assign(slots_per_slice_, 0);
    std::vector<Entry> entries;
    for (size_t first = 0; first < count; first += at_once) {
      entries.clear();
      for (size_t i = first; i < std::min(count, first + at_once); ++i) entries.push_back(entry_at(i));
      insert(entries);
    }
    context_.throw_if_cancelled();
  };
  if (slices_ == 1) return fill_slice(size(), [&](size_t number) { return Entry{at(number), number}; });

  std::deque<SpillFile> parts;
  while (parts.size() < slices_) parts.emplace_back(context_, 0);
  for (size_t number = 0; number < size(); ++number) {
    const Entry entry{at(number), number};
    parts[slice_of(entry.hash, slices_)].append_values<Entry>({&entry, 1});
  }
  for (; !parts.empty(); parts.pop_front()) {
    SpillFile& part = parts.front();
    fill_slice(part.size() / sizeof(Entry),
               [&](size_t i) { return part.value_at<Entry>(i * sizeof(Entry)); });
    for (size_t first = 0; first < slice_.size(); first += batch_rows)
      all_slices_.append_values<uint64_t>(
          std::span(slice_).subspan(first, std::min(batch_rows, slice_.size() - first)));
  }
  slice_ = std::vector<uint64_t>();
}

std::optional<size_t> StoredHashes::look_up(const RowHash& hash) {
  const size_t first = slice_of(hash, slices_) * slots_per_slice_;
  const auto slot_at = [&](size_t place) {
    return slices_ == 1 ? slice_[place] : all_slices_.value_at<uint64_t>((first + place) * sizeof(uint64_t));
  };
  const uint64_t slot = slot_at(probe(hash, slot_at));
  return slot != 0 ? std::optional((slot & number_bits) - 1) : std::nullopt;
}

}  // namespace weir::compare
