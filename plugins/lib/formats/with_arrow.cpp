#include "plugins/lib/formats/with_arrow.hpp"

#include "plugins/lib/store/on_demand.hpp"

namespace weir::files {

const WithArrow& with_arrow() {
  static const WithArrow* const loaded = WEIR_ON_DEMAND("formats_arrow", weir_with_arrow)();
  return *loaded;
}

std::unique_ptr<ParquetReader> open_parquet(const File& file, const Context& context) {
  return with_arrow().open_parquet(file, context);
}

std::unique_ptr<FileWriter> file_writer(std::unique_ptr<Upload> upload, const Schema& columns,
                                        const FileFormat& format) {
  return with_arrow().file_writer(std::move(upload), columns, format);
}

std::string decompressed(std::string_view bytes, const std::string& codec) {
  return with_arrow().decompressed(bytes, codec);
}

}  // namespace weir::files
