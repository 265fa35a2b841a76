// What sources and targets share of WeirDigests. A class offers it by having the public function
//   void digest(const Selection& table, const Json& where, const BatchVisitor&)
#pragma once

#include <weir/component.hpp>
#include <weir/dataset.hpp>

namespace weir {

inline Schema digest_columns() {
  return {{"range", Kind::int64}, {"rows", Kind::int64}, {"digest", Kind::binary}};
}

namespace detail {

template <class Class>
const WeirDigests* digests_of() {
  static const WeirDigests table{
      sizeof(WeirDigests),
      [](void* self, const WeirSelection* wanted, const char* where, const WeirSink* sink, WeirError* error) {
        return guard(error, [&] {
          const Output out = output_to(sink);
          object_of<Class>(self).digest(import_selection(known_part(wanted)), Json::parse(where),
                                        [&](const Batch& batch) { out.rows(batch); });
        });
      }};
  return &table;
}

}  // namespace detail
}  // namespace weir
