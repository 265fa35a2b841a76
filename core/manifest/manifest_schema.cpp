#include "core/manifest/manifest_schema.hpp"

namespace weir::core {
namespace {

constexpr const char* manifest_text = R"({
  "type": "object", "additionalProperties": false, "required": ["weir", "name", "target"],
  "properties": {
    "weir": {"type": "integer", "enum": [1]},
    "name": {"type": "string"},
    "description": {"type": "string"},
    "tags": {"type": "array", "items": {"type": "string"}},
    "extends": {},
    "timezone": {"type": "string", "default": "UTC"},
    "source": {},
    "sources": {"type": "object", "additionalProperties": {}},
    "target": {},
    "select": {"type": "object", "additionalProperties": false, "properties": {
      "include": {"type": "array", "items": {"type": "string"}, "default": ["%"]},
      "exclude": {"type": "array", "items": {"type": "string"}, "default": []},
      "future": {"type": "boolean", "default": true}}},
    "naming": {"type": "object", "additionalProperties": false, "default": {}, "properties": {
      "database": {"type": "string"},
      "schema": {"type": "string"},
      "control_schema": {"type": "string"},
      "prefix": {"type": "string", "default": ""},
      "case": {"type": "string", "enum": ["keep", "lower", "upper", "snake"], "default": "keep"}}},
    "defaults": {},
    "datasets": {"type": "object", "additionalProperties": {}},
    "limits": {"type": "object", "additionalProperties": false, "default": {}, "properties": {
      "connections": {"type": "integer", "minimum": 1, "maximum": 1000, "default": 10},
      "memory": {"type": "string", "format": "size", "default": "1GB"},
      "sequential": {"type": "boolean", "default": false},
      "timeout": {"type": "string", "format": "duration"},
      "retry": {"type": "object", "additionalProperties": false, "default": {}, "properties": {
        "attempts": {"type": "integer", "minimum": 1, "maximum": 1000, "default": 3},
        "backoff": {"type": "string", "format": "duration", "default": "1s"}}}}},
    "schedule": {"type": "object", "additionalProperties": false, "default": {}, "properties": {
      "commit_every": {"type": "string", "format": "duration"}}},
    "hooks": {"type": "object", "additionalProperties": false, "default": {}, "properties": {
      "before": {"type": "array", "items": {"type": "string"}, "default": []},
      "after": {"type": "array", "items": {"type": "string"}, "default": []}}},
    "debug": {"type": "object", "additionalProperties": false, "default": {}, "properties": {
      "keep_staging": {"type": "boolean", "default": false},
      "stop_after_staging": {"type": "boolean", "default": false},
      "keep_temporary": {"type": "boolean", "default": false},
      "log_statements": {"type": "boolean", "default": false}}}
  }
})";

constexpr const char* dataset_text = R"({
  "type": "object", "additionalProperties": false,
  "properties": {
    "key": {"type": "array", "items": {"type": "string"}},
    "query": {"type": "string"},
    "table": {"type": "string"},
    "source": {},
    "target": {},
    "detect": {},
    "transform": {},
    "columns": {"type": "object", "additionalProperties": false, "default": {}, "properties": {
      "include": {"type": "array", "items": {"type": "string"}, "default": ["%"]},
      "exclude": {"type": "array", "items": {"type": "string"}, "default": []}}},
    "renamed": {"type": "object", "additionalProperties": {"type": "string"}, "default": {}},
    "write": {"type": "string", "enum": ["replace", "merge", "append", "none"]},
    "history": {"default": false, "anyOf": [{"type": "boolean"},
      {"type": "object", "additionalProperties": false, "properties": {
        "from": {"type": "string"},
        "resolution": {"type": "string", "enum": ["exact", "day"], "default": "exact"},
        "backdated": {"type": "string", "enum": ["splice", "truncate"], "default": "splice"},
        "ignore": {"type": "array", "items": {"type": "string"}, "default": []}}}]},
    "store_changes": {"type": "boolean", "default": false},
    "deletes": {"type": "string", "enum": ["hard", "soft", "ignore"], "default": "hard"},
    "max_deletes": {"type": "string"},
    "on_null": {"type": "string", "enum": ["overwrite", "keep"], "default": "overwrite"},
    "on_bad_row": {"type": "string", "enum": ["fail", "reject"], "default": "fail"},
    "on_schema_change": {"type": "string", "enum": ["evolve", "fail"], "default": "evolve"},
    "priority": {"type": "string", "default": "normal",
      "enum": ["highest", "higher", "high", "normal", "low", "lower", "lowest"]},
    "loads": {"type": "string", "enum": ["new", "append"]},
    "indexes": {"default": "auto", "anyOf": [{"type": "boolean"}, {"type": "string", "enum": ["auto", "deferred"]}]},
    "adopt": {"type": "boolean", "default": false}
  }
})";

}  // namespace

const Json& manifest_schema() {
  static const Json schema = Json::parse(manifest_text);
  return schema;
}

const Json& dataset_schema() {
  static const Json schema = Json::parse(dataset_text);
  return schema;
}

}  // namespace weir::core
