#include "plugins/odbc/fetcher.hpp"

#include <bit>
#include <format>

namespace weir::odbc {
namespace {

// Small enough to stay in the cache between the driver's writing and our reading.
constexpr size_t block_bytes = size_t{1} << 20U;
constexpr size_t widest_bound_value = 16'384;
constexpr size_t first_guess_of_width = 128;

SQLSMALLINT c_type_of(Transport transport) {
  if (transport == Transport::int64) return SQL_C_SBIGINT;
  if (transport == Transport::float64) return SQL_C_DOUBLE;
  return transport == Transport::bytes || transport == Transport::text_as_bytes ? SQL_C_BINARY : SQL_C_CHAR;
}

template <class Number>
Number number_in(std::string_view bytes) {
  Number number{};
  std::memcpy(&number, std::to_address(bytes.begin()), sizeof number);
  return number;
}

// The database holds it in a type of the column's width.
void append_integer(ColumnBuilder& column, int64_t value) {
  switch (column.type().kind) {
    case Kind::int16: column.append_value(static_cast<int16_t>(value)); break;
    case Kind::int32: column.append_value(static_cast<int32_t>(value)); break;
    default: column.append_value(value);
  }
}

SQLSMALLINT bound_type_of(Transport transport) {
  return transport == Transport::bound_as_bytes ? SQLSMALLINT{SQL_C_BINARY} : c_type_of(transport);
}

// MySQL's "no date", or a date without its month or day.
bool is_zero_date(std::string_view text) {
  return text.size() >= 10 && (text.substr(4, 4) == "-00-" || text.substr(7, 3) == "-00");
}

}  // namespace

Fetcher::Fetcher(Connection& connection, std::vector<Field> fields, size_t written, RowWriter& writer,
                 FetchOptions options)
    : connection_(connection),
      fields_(std::move(fields)),
      written_(written),
      writer_(writer),
      options_(options),
      trailing_(fields_.size() - written) {
  const auto unbounded = [](const Field& field) {
    return field.width == 0 || field.width > widest_bound_value;
  };
  if (options_.block_rows == 1 || (!options_.refetches && std::ranges::any_of(fields_, unbounded))) return;
  for (const Field& field : fields_) {
    const size_t width = options_.refetches && (unbounded(field) || field.width > first_guess_of_width)
                             ? first_guess_of_width
                             : field.width;
    // Numbers lie side by side whatever width is given. Text needs room for its NUL.
    const bool is_number = field.transport == Transport::int64 || field.transport == Transport::float64;
    bound_.push_back({.width = is_number ? 8 : width + 1});
  }
}

void Fetcher::bind(Statement& result) {
  size_t row_bytes = 0;
  for (const Bound& bound : bound_) row_bytes += std::max(bound.width, bound.wanted_width) + sizeof(SQLLEN);
  SQLULEN rows = std::clamp<size_t>(block_bytes / row_bytes, 1, options_.block_rows);
  // A driver may take another size than it is given.
  SQLSetStmtAttr(result.get(), SQL_ATTR_ROW_ARRAY_SIZE, as_attribute(rows), 0);
  result.check(SQLGetStmtAttr(result.get(), SQL_ATTR_ROW_ARRAY_SIZE, &rows, 0, nullptr));
  statuses_.assign(rows, SQL_ROW_SUCCESS);
  result.check(SQLSetStmtAttr(result.get(), SQL_ATTR_ROW_STATUS_PTR, statuses_.data(), 0));
  result.check(SQLSetStmtAttr(result.get(), SQL_ATTR_ROWS_FETCHED_PTR, &fetched_, 0));
  for (size_t i = 0; i < bound_.size(); ++i) {
    Bound& bound = bound_[i];
    bound.width = std::max(bound.width, std::exchange(bound.wanted_width, 0));
    bound.values.resize(bound.width * rows);
    bound.lengths.resize(rows);
    result.check(SQLBindCol(result.get(), static_cast<SQLUSMALLINT>(i + 1),
                            bound_type_of(fields_[i].transport), bound.values.data(),
                            static_cast<SQLLEN>(bound.width), bound.lengths.data()));
  }
}

Page Fetcher::fetch(const Sql& statement) {
  Statement result(connection_);
  result.execute(statement);
  if (bound_.empty()) return drain_rows(result);
  Page page;
  bind(result);
  while (result.fetch()) {
    connection_.context().throw_if_cancelled();
    if (std::ranges::count(statuses_.begin(), statuses_.begin() + static_cast<ptrdiff_t>(fetched_),
                           SQL_ROW_ERROR) > 0)
      result.check(SQL_ERROR);
    // Positioning on a row makes some drivers count only that one.
    const size_t rows = fetched_;
    for (size_t field = 0; field < fields_.size(); ++field) take_column(result, field, rows, page);
    page.rows += rows;
    if (writer_.full()) writer_.flush();
  }
  return page;
}

void Fetcher::take_column(Statement& result, size_t field, size_t rows, Page& page) {
  Bound& bound = bound_[field];
  const SQLSMALLINT c_type = c_type_of(fields_[field].transport);
  const auto room =
      static_cast<SQLLEN>(bound.width - (bound_type_of(fields_[field].transport) == SQL_C_CHAR ? 1 : 0));
  for (size_t row = 0; row < rows; ++row) {
    const SQLLEN length = bound.lengths[row];
    std::optional<std::string_view> value;
    if (length >= 0 && length <= room) {
      value.emplace(&bound.values[row * bound.width], static_cast<size_t>(length));
    } else if (length != SQL_NULL_DATA && options_.refetches) {
      result.check(SQLSetPos(result.get(), row + 1, SQL_POSITION, SQL_LOCK_NO_CHANGE));
      value = result.read_whole(field, c_type, buffer_);
      const size_t size = value.value_or("").size();
      if (size < widest_bound_value)
        bound.wanted_width = std::max(bound.wanted_width, std::bit_ceil(size + 1));
    } else if (length != SQL_NULL_DATA) {
      throw config_error("column " + shown(fields_[field].column.name) +
                         " holds a longer value than the driver declared; set 'block_rows: 1' on the source");
    }
    page.bytes += value.value_or("").size() + sizeof length;
    take(field, value);
  }
}

Page Fetcher::drain_rows(Statement& result) {
  Page page;
  for (; result.fetch(); ++page.rows) {
    for (size_t field = 0; field < fields_.size(); ++field) {
      const auto value = result.read_whole(field, c_type_of(fields_[field].transport), buffer_);
      page.bytes += value.value_or("").size() + sizeof(SQLLEN);
      take(field, value);
    }
    if (!writer_.full()) continue;
    connection_.context().throw_if_cancelled();
    writer_.flush();
  }
  return page;
}

[[gnu::always_inline]] inline void Fetcher::take(size_t field, std::optional<std::string_view> value) {
  if (field >= written_) {
    trailing_[field - written_] = value.value_or("");
    return;
  }
  if (!value) {
    writer_[field].append_null();
    return;
  }
  switch (fields_[field].transport) {
    case Transport::bytes: writer_[field].append_bytes(*value); break;
    case Transport::int64: append_integer(writer_[field], number_in<int64_t>(*value)); break;
    case Transport::float64: {
      const auto number = number_in<double>(*value);
      fields_[field].column.type == Kind::float32 ? writer_[field].append_value(static_cast<float>(number))
                                                  : writer_[field].append_value(number);
      break;
    }
    case Transport::tagged:
      value->starts_with('x') ? take_text(field, parse_hex(value->substr(1)).value_or(""))
                              : take_text(field, value->substr(1));
      break;
    case Transport::local_number: {
      std::string number(*value);
      std::ranges::replace(number, ',', '.');
      take_text(field, trimmed(number));
      break;
    }
    default: take_text(field, *value);
  }
}

[[gnu::always_inline]] inline void Fetcher::take_text(size_t field, std::string_view text) {
  if (!fields_[field].column.type.is_moment() || !is_zero_date(text)) {
    writer_.append(field, text);
  } else {
    zero_dates_.append(writer_, field, fields_[field].column.name, text);
  }
}

void Fetcher::finish() {
  writer_.flush();
  zero_dates_.report(connection_.context());
}

}  // namespace weir::odbc
