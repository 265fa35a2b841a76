#include "core/manifest/manifest_schema.hpp"

namespace weir::core {
namespace {

constexpr const char* manifest_text =
    R"json({"type": "object", "additionalProperties": false, "required": ["weir", "name", "target"], "properties": {
  "weir": {"type": "integer", "enum": [1], "description": "The version of the manifest's format"},
  "name": {"type": "string", "description": "The pipeline's name, under which the target keeps its state"},
  "description": {"type": "string", "description": "A text that the monitor shows"},
  "tags": {"type": "array", "items": {"type": "string"},
    "description": "Labels that the monitor shows"},
  "extends": {"description": "A file of shared settings. Maps merge, unless they name different plugins; the rest is replaced"},
  "timezone": {"type": "string", "default": "UTC",
    "description": "The zone of schedules, of history's days and of times that have none. It never alters a data column"},
  "source": {"description": "A plugin and its options"},
  "sources": {"type": "object", "additionalProperties": {},
    "description": "Several sources with the same tables, each under a name, in place of source"},
  "target": {"description": "A plugin and its options"},
  "select": {"type": "object", "additionalProperties": false, "description": "Which of the source's datasets are copied", "properties": {
    "include": {"type": "array", "items": {"type": "string"}, "default": ["%"],
      "description": "Patterns of schema.table to copy; % is the wildcard"},
    "exclude": {"type": "array", "items": {"type": "string"}, "default": [], "description": "Patterns to leave out"},
    "future": {"type": "boolean", "default": true,
      "description": "If false, tables that appear later are left out"}}},
  "naming": {"type": "object", "additionalProperties": false, "default": {}, "description": "Names in the target", "properties": {
    "database": {"type": "string", "description": "The database, for a target that has several"},
    "schema": {"type": "string",
      "description": "The schema, if not the target's default; may hold ${SOURCE_SCHEMA}"},
    "control_schema": {"type": "string", "description": "The schema of Weir's own tables"},
    "prefix": {"type": "string", "default": "", "description": "A text to put before each table's name"},
    "case": {"type": "string", "enum": ["keep", "lower", "upper", "snake"], "default": "keep",
      "description": "The letter case of the names of tables and columns"}}},
  "defaults": {"description": "Settings of every dataset"},
  "datasets": {"type": "object", "additionalProperties": {},
    "description": "Settings of some datasets, each under a name or a pattern"},
  "limits": {"type": "object", "additionalProperties": false, "default": {}, "description": "What one run may use", "properties": {
    "connections": {"type": "integer", "minimum": 1, "maximum": 1000, "default": 10,
      "description": "The most that are open at once; each dataset needs two"},
    "memory": {"type": "string", "format": "size", "default": "1GB",
      "description": "At least 128MB; one dataset runs at a time for each 200MB"},
    "sequential": {"type": "boolean", "default": false,
      "description": "Read one dataset at a time, over one connection"},
    "timeout": {"type": "string", "format": "duration", "description": "How long a run may take before it is cancelled"},
    "retry": {"type": "object", "additionalProperties": false, "default": {}, "description": "How transient failures are retried", "properties": {
      "attempts": {"type": "integer", "minimum": 1, "maximum": 1000, "default": 3,
        "description": "How many, including the first"},
      "backoff": {"type": "string", "format": "duration", "default": "1s",
        "description": "The wait before a retry, which doubles each time, up to 5m"}}}}},
  "schedule": {"type": "object", "additionalProperties": false, "default": {}, "description": "When 'weir serve' runs it", "properties": {
    "continuous": {"type": "boolean", "default": false,
      "description": "Follow the source without a pause; 'every' or 'cron' is then for the datasets that are read whole"},
    "every": {"type": "string", "format": "duration",
      "description": "The time from one start to the next; 6h unless cron or after is given"},
    "cron": {"type": "string",
      "description": "Minute, hour, day, month and weekday, in the manifest's timezone"},
    "start": {"type": "string",
      "description": "No run comes before this time, and 'every' counts from it"},
    "after": {"type": "array", "items": {"type": "string"},
      "description": "Names of pipelines; this one runs each time that all of them have succeeded"},
    "commit_every": {"type": "string", "format": "duration",
      "description": "How often changes are committed. By default once a minute in a run, and as often as suits the target under --follow"}}},
  "hooks": {"type": "object", "additionalProperties": false, "default": {}, "description": "What to do before and after each run", "properties": {
    "before": {"type": "array", "items": {"type": "string"}, "default": [],
      "description": "SQL to run on the target first"},
    "after": {"type": "array", "items": {"type": "string"}, "default": [],
      "description": "SQL to run on the target, if every dataset succeeded"},
    "on_success": {"type": "array", "items": {"type": "string"},
      "description": "A command and its arguments, which is fed the run's JSON"},
    "on_failure": {"type": "array", "items": {"type": "string"}, "description": "A command like that, for a run that failed"}}},
  "debug": {"type": "object", "additionalProperties": false, "default": {}, "description": "For finding faults", "properties": {
    "keep_staging": {"type": "boolean", "default": false,
      "description": "Also write the incoming rows into _weir_staging_<table>"},
    "stop_after_staging": {"type": "boolean", "default": false,
      "description": "Write them only there, and do not advance the positions"},
    "keep_temporary": {"type": "boolean", "default": false,
      "description": "Keep the scratch tables, as Parquet files"},
    "log_statements": {"type": "boolean", "default": false,
      "description": "Record each statement and its duration in _weir_statements"}}}}})json";

constexpr const char* dataset_text = R"json({"type": "object", "additionalProperties": false, "properties": {
  "key": {"type": "array", "items": {"type": "string"},
    "description": "The key's columns; by default the source's key, and [] for none"},
  "query": {"type": "string", "description": "A query to read, in place of a table"},
  "table": {"type": "string", "description": "The table's name in the target"},
  "source": {"description": "The source plugin's dataset options"},
  "target": {"description": "The target plugin's dataset options"},
  "detect": {"description": "reload, or a detector; by default the source's own changes, else reload, or compare where changes are needed"},
  "transform": {"description": "Steps, each a plugin (by default sql) and its options"},
  "columns": {"type": "object", "additionalProperties": false, "default": {}, "description": "Which columns are read", "properties": {
    "include": {"type": "array", "items": {"type": "string"}, "default": ["%"],
      "description": "Patterns of the names to read"},
    "exclude": {"type": "array", "items": {"type": "string"}, "default": [], "description": "Patterns to leave out"}}},
  "renamed": {"type": "object", "additionalProperties": {"type": "string"}, "default": {},
    "description": "Former names of source columns, each with the new one"},
  "write": {"type": "string", "enum": ["replace", "merge", "append", "none"],
    "description": "By default a reload replaces, and changes are merged if there is a key, else appended. If you set replace, the dataset is read whole"},
  "history": {"default": false, "description": "Keeps every version of a row in <table>__history", "anyOf": [
    {"type": "boolean"},
    {"type": "object", "additionalProperties": false, "properties": {
      "from": {"type": "string", "description": "The column that dates a row"},
      "resolution": {"type": "string", "enum": ["exact", "day"], "default": "exact",
        "description": "With day, only each day's last version is kept"},
      "backdated": {"type": "string", "enum": ["splice", "truncate"], "default": "splice",
        "description": "Whether a backdated row is put among the later versions, or drops them"},
      "ignore": {"type": "array", "items": {"type": "string"}, "default": [],
        "description": "Columns whose change makes no version"}}}]},
  "store_changes": {"type": "boolean", "default": false,
    "description": "Also keeps every change in <table>__ct"},
  "deletes": {"type": "string", "enum": ["hard", "soft", "ignore"], "default": "hard",
    "description": "Whether a deleted row is removed, marked in _weir_deleted_at, or left"},
  "max_deletes": {"type": "string",
    "description": "A number of rows or a percentage; a snapshot that would remove more fails, unless --force"},
  "count_every": {"type": "string", "format": "duration", "default": "1h",
    "description": "How often a table that follows a log is counted on both sides, and how often a watermark compares all the keys of a large table whose key is not one integer"},
  "on_null": {"type": "string", "enum": ["overwrite", "keep"], "default": "overwrite",
    "description": "With keep, NULL leaves the stored value"},
  "on_bad_row": {"type": "string", "enum": ["fail", "reject"], "default": "fail",
    "description": "With fail nothing of the dataset commits; with reject the row goes to _weir_rejects"},
  "on_schema_change": {"type": "string", "enum": ["evolve", "fail"], "default": "evolve",
    "description": "Whether the table follows the source's columns"},
  "on_emptied": {"type": "string", "enum": ["fail", "continue"], "default": "fail",
    "description": "What to do if someone has emptied a table that Weir appends to; continue suits a queue"},
  "schedule": {"type": "object", "additionalProperties": false, "description": "When a follower reads it, unless it is read from a log or a tap", "properties": {
    "every": {"type": "string", "format": "duration", "description": "The time from one read to the next"},
    "cron": {"type": "string", "description": "Minute, hour, day, month and weekday, in the manifest's timezone"}}},
  "priority": {"type": "string", "default": "normal", "enum": ["highest", "higher", "high", "normal", "low", "lower", "lowest"],
    "description": "The order in which datasets start"},
  "loads": {"type": "string", "enum": ["new", "append"],
    "description": "Numbers the loads in _weir_load: each run starts a new one, or adds to the newest"},
  "indexes": {"default": "auto", "anyOf": [{"type": "boolean"}, {"type": "string", "enum": ["auto", "deferred", "all"]}],
    "description": "Whether the key is indexed; auto lets the target choose, deferred waits for 'weir maintain', and all adds the source's other indexes"},
  "finer_times": {"type": "string", "enum": ["reject", "round", "truncate"], "default": "reject",
    "description": "What to do with a time that has more digits than the target holds; with reject its row is a bad row"},
  "adopt": {"type": "boolean", "default": false,
    "description": "Writes to a table that the pipeline did not make"}}})json";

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
