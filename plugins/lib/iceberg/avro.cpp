#include "plugins/lib/iceberg/avro.hpp"

#include "plugins/lib/formats/input.hpp"
#include "plugins/lib/formats/statistics.hpp"

namespace weir::iceberg {
namespace {

constexpr std::string_view magic("Obj\x01", 4);
constexpr size_t marker_bytes = 16;
constexpr int most_depth = 32;

// A schema, looked up once.
struct Shape {
  enum class Form : uint8_t {
    null,
    boolean,
    number,
    float32,
    float64,
    bytes,
    text,
    fixed,
    record,
    array,
    flat_map,
    choice
  };
  Form form = Form::null;
  std::string name;  // As a member.
  size_t size = 0;
  std::vector<Shape> parts;
};
using Form = Shape::Form;

class ShapeReader {
 public:
  explicit ShapeReader(const Json& known) { learn_names(known); }

  Shape read(const Json& schema, int depth = 0) {
    static const std::map<std::string, Form> plain{
        {"null", Form::null},      {"boolean", Form::boolean}, {"int", Form::number},
        {"long", Form::number},    {"enum", Form::number},     {"float", Form::float32},
        {"double", Form::float64}, {"bytes", Form::bytes},     {"string", Form::text}};
    constexpr size_t most_shapes = 10'000;
    if (depth > most_depth || ++shapes_ > most_shapes) throw data_error("its schema is too large");
    Shape shape{Form::choice};
    if (schema.is_array()) {
      for (const Json& branch : schema) shape.parts.push_back(read(branch, depth + 1));
      return shape;
    }
    const Json& type = schema.is_object() ? schema.at("type") : schema;
    if (!type.is_string()) return read(type, depth + 1);
    if (plain.contains(type)) return {plain.at(type)};
    if (type == "array") {
      shape = {Form::array, "", 0, {read(schema.at("items"), depth + 1)}};
      return schema.value("logicalType", "") == "map" ? Shape{Form::flat_map, "", 0, shape.parts[0].parts}
                                                      : shape;
    }
    if (type != "fixed" && type != "record") {
      if (!named_.contains(type)) throw data_error("its schema has the unknown type " + type.dump());
      return read(*named_.at(type), depth + 1);
    }
    named_[schema.at("name")] = &schema;
    if (type == "fixed") return {Form::fixed, "", schema.at("size")};
    shape.form = Form::record;
    for (const Json& field : schema.at("fields")) {
      shape.parts.push_back(read(field.at("type"), depth + 1));
      const auto name = names_.find(field.value("field-id", -1));
      shape.parts.back().name = name != names_.end() ? name->second : field.value("name", "");
    }
    return shape;
  }

 private:
  void learn_names(const Json& node) {
    if (node.is_object() && node.contains("field-id")) names_[node.at("field-id")] = node.at("name");
    if (!node.is_structured()) return;
    for (const Json& child : node) learn_names(child);
  }

  std::map<int, std::string> names_;
  std::map<std::string, const Json*> named_;
  size_t shapes_ = 0;
};

class Encoder {
 public:
  void number(int64_t value) {
    auto rest = (static_cast<uint64_t>(value) << 1U) ^ static_cast<uint64_t>(value >> 63U);
    for (; rest >= 0x80; rest >>= 7U) bytes += static_cast<char>(rest | 0x80U);
    bytes += static_cast<char>(rest);
  }
  void sized(std::string_view text) {
    number(std::ssize(text));
    bytes += text;
  }

  void write(const Shape& shape, const Json& value) {
    switch (shape.form) {
      case Form::null: break;
      case Form::boolean: bytes += static_cast<char>(value.get<bool>()); break;
      case Form::number: number(value); break;
      case Form::float32: bytes += files::to_little_endian(value.get<float>()); break;
      case Form::float64: bytes += files::to_little_endian(value.get<double>()); break;
      case Form::bytes: sized(parse_hex(value.get_ref<const std::string&>()).value()); break;
      case Form::text: sized(value.get_ref<const std::string&>()); break;
      case Form::fixed: bytes += parse_hex(value.get_ref<const std::string&>()).value(); break;
      case Form::record:
        for (const Shape& part : shape.parts)
          value.contains(part.name) ? write(part, value.at(part.name)) : write(part, Json());
        break;
      case Form::choice:
        number(value.is_null() ? 0 : 1);
        if (!value.is_null()) write(shape.parts.at(1), value);
        break;
      default:
        if (!value.empty()) number(static_cast<int64_t>(value.size() / shape.parts.size()));
        for (size_t i = 0; i < value.size(); ++i) write(shape.parts[i % shape.parts.size()], value[i]);
        number(0);
    }
  }

  std::string bytes;
};

class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  bool done() const { return rest_.empty(); }
  std::string_view take(uint64_t count) {
    if (count > rest_.size()) throw data_error("it is cut short");
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }
  int64_t number() {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<unsigned char>(take(1)[0]);
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return static_cast<int64_t>((value >> 1U) ^ (0 - (value & 1U)));
    }
    throw data_error("a number is too long");
  }
  std::string_view sized() { return take(static_cast<uint64_t>(number())); }

  // Items come in blocks, each with its count. A negative one is followed by the block's size.
  template <class Item>
  void each_item(const Item& item) {
    for (int64_t count = number(); count != 0; count = number()) {
      if (count < 0) number();
      repeat(count < 0 ? 0 - static_cast<uint64_t>(count) : static_cast<uint64_t>(count), item);
    }
  }
  template <class Item>
  void repeat(uint64_t count, const Item& item) {
    if (count > rest_.size()) throw data_error("it is cut short");
    for (; count > 0; --count) item();
  }

  Json read(const Shape& shape) {
    if (values_left_-- == 0) throw data_error("it has more values than its bytes can hold");
    Json value;
    switch (shape.form) {
      case Form::null: return value;
      case Form::boolean: return take(1)[0] != 0;
      case Form::number: return number();
      case Form::float32: return std::get<double>(files::from_little_endian(take(4), true));
      case Form::float64: return std::get<double>(files::from_little_endian(take(8), true));
      case Form::bytes: return to_hex(sized());
      case Form::text: return sized();
      case Form::fixed: return to_hex(take(shape.size));
      case Form::choice: {
        const auto branch = static_cast<size_t>(number());
        if (branch >= shape.parts.size()) throw data_error("a union has no such branch");
        return read(shape.parts[branch]);
      }
      case Form::record:
        value = Json::object();
        for (const Shape& part : shape.parts) value[part.name] = read(part);
        return value;
      default:
        value = Json::array();
        each_item([&] {
          for (const Shape& part : shape.parts) value.push_back(read(part));
        });
        return value;
    }
  }

 private:
  std::string_view rest_;
  // A null takes no bytes, so a small file could stand for any number of them.
  size_t values_left_ = (rest_.size() + 1) * 16;
};

std::string unpacked(std::string_view block, const std::string& codec) {
  constexpr size_t checksum_bytes = 4;
  if (codec.empty() || codec == "null") return std::string(block);
  if (codec == "snappy") block.remove_suffix(std::min(block.size(), checksum_bytes));
  return files::decompressed(block, codec == "zstandard" ? "zstd" : codec == "bzip2" ? "bz2" : codec);
}

}  // namespace

std::string write_avro(const Json& schema, AvroHeader header, const std::vector<Json>& records) {
  header.insert({{"avro.schema", schema.dump()}, {"avro.codec", "null"}});
  const std::string marker = files::random_id(marker_bytes);
  Encoder file{std::string(magic)};
  file.number(std::ssize(header));
  for (const auto& [name, value] : header) {
    file.sized(name);
    file.sized(value);
  }
  file.number(0);
  file.bytes += marker;
  if (records.empty()) return file.bytes;
  const Shape shape = ShapeReader(schema).read(schema);
  Encoder block;
  for (const Json& record : records) block.write(shape, record);
  file.number(std::ssize(records));
  file.sized(block.bytes);
  return file.bytes + marker;
}

std::vector<Json> read_avro(std::string_view bytes, const Json& known, const std::string& file_name) try {
  Decoder file(bytes);
  if (file.take(magic.size()) != magic) throw data_error("it is not Avro");
  AvroHeader header;
  file.each_item([&] {
    const std::string name(file.sized());
    header[name] = file.sized();
  });
  const std::string_view marker = file.take(marker_bytes);
  const Json schema = parse_foreign(header["avro.schema"]);
  const Shape shape = ShapeReader(known).read(schema);
  std::vector<Json> records;
  while (!file.done()) {
    const auto count = static_cast<uint64_t>(file.number());
    const std::string content = unpacked(file.sized(), header["avro.codec"]);
    Decoder block(content);
    block.repeat(count, [&] { records.push_back(block.read(shape)); });
    if (!block.done() || file.take(marker_bytes) != marker) throw data_error("a block is corrupt");
  }
  return records;
} catch (const Json::exception& error) {
  throw data_error("cannot read " + file_name + ": its schema is corrupt: " + printable(error.what()));
} catch (const Error& error) {
  throw error.at("cannot read " + file_name);
}

}  // namespace weir::iceberg
