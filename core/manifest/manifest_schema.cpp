#include "core/manifest/manifest_schema.hpp"

namespace weir::core {
namespace {

constexpr const char* manifest_text =
    R"json({"type": "object", "additionalProperties": false, "required": ["weir", "name", "target"], "properties": {
  "weir": {"type": "integer", "enum": [1], "description": "The format of the manifest"},
  "name": {"type": "string", "description": "The target keeps the pipeline's state under it"},
  "description": {"type": "string", "description": "For people; the monitor shows it"},
  "tags": {"type": "array", "items": {"type": "string"},
    "description": "For people; the monitor shows them"},
  "extends": {"description": "A file of shared settings. Maps merge, unless they name different plugins; the rest is replaced"},
  "timezone": {"type": "string", "default": "UTC",
    "description": "Places schedules, days of history and times without a zone. It never alters a data column"},
  "source": {"description": "A plugin and its options"},
  "sources": {"type": "object", "additionalProperties": {},
    "description": "Uniform sources by name, in place of source"},
  "target": {"description": "A plugin and its options"},
  "select": {"type": "object", "additionalProperties": false, "description": "Which of the source's datasets are in", "properties": {
    "include": {"type": "array", "items": {"type": "string"}, "default": ["%"],
      "description": "Patterns on schema.table; % is the wildcard"},
    "exclude": {"type": "array", "items": {"type": "string"}, "default": [], "description": "The same"},
    "future": {"type": "boolean", "default": true,
      "description": "If false, only the tables that the rules first matched"}}},
  "naming": {"type": "object", "additionalProperties": false, "default": {}, "description": "Names in the target", "properties": {
    "database": {"type": "string", "description": "For a target that has several"},
    "schema": {"type": "string",
      "description": "By default the target's own; may hold ${SOURCE_SCHEMA}"},
    "control_schema": {"type": "string", "description": "For Weir's own tables"},
    "prefix": {"type": "string", "default": "", "description": "Stands before each table's name"},
    "case": {"type": "string", "enum": ["keep", "lower", "upper", "snake"], "default": "keep",
      "description": "Of tables and columns"}}},
  "defaults": {"description": "Settings of every dataset"},
  "datasets": {"type": "object", "additionalProperties": {},
    "description": "Settings by a dataset's name, or a pattern"},
  "limits": {"type": "object", "additionalProperties": false, "default": {}, "description": "Of one run", "properties": {
    "connections": {"type": "integer", "minimum": 1, "maximum": 1000, "default": 10,
      "description": "A dataset takes two"},
    "memory": {"type": "string", "format": "size", "default": "1GB",
      "description": "At least 128MB; one dataset runs at a time for each 200MB"},
    "sequential": {"type": "boolean", "default": false,
      "description": "One dataset at a time, in one part"},
    "timeout": {"type": "string", "format": "duration", "description": "The run is cancelled after it"},
    "retry": {"type": "object", "additionalProperties": false, "default": {}, "description": "After a failure that may pass", "properties": {
      "attempts": {"type": "integer", "minimum": 1, "maximum": 1000, "default": 3,
        "description": "The first included"},
      "backoff": {"type": "string", "format": "duration", "default": "1s",
        "description": "Doubles each time, up to 5m"}}}}},
  "schedule": {"type": "object", "additionalProperties": false, "default": {}, "description": "When 'weir serve' runs it", "properties": {
    "every": {"type": "string", "format": "duration",
      "description": "From one start to the next; 6h unless cron or after is given"},
    "cron": {"type": "string",
      "description": "Minute, hour, day, month and weekday, in the manifest's timezone"},
    "start": {"type": "string",
      "description": "No run comes before this time, and 'every' counts from it"},
    "after": {"type": "array", "items": {"type": "string"},
      "description": "Pipelines, by name; it runs when all of them have succeeded again"},
    "commit_every": {"type": "string", "format": "duration",
      "description": "Lets a feed commit as it goes; otherwise once a run, a log or a tap once a minute, and --follow every 5s"}}},
  "hooks": {"type": "object", "additionalProperties": false, "default": {}, "description": "Once a run", "properties": {
    "before": {"type": "array", "items": {"type": "string"}, "default": [],
      "description": "SQL on the target"},
    "after": {"type": "array", "items": {"type": "string"}, "default": [],
      "description": "SQL on the target, if every dataset succeeded"},
    "on_success": {"type": "array", "items": {"type": "string"},
      "description": "A command and its arguments, which is fed the run's JSON"},
    "on_failure": {"type": "array", "items": {"type": "string"}, "description": "The same"}}},
  "debug": {"type": "object", "additionalProperties": false, "default": {}, "description": "For finding faults", "properties": {
    "keep_staging": {"type": "boolean", "default": false,
      "description": "The feed also goes into _weir_staging_<table>"},
    "stop_after_staging": {"type": "boolean", "default": false,
      "description": "It goes only there, and positions stay"},
    "keep_temporary": {"type": "boolean", "default": false,
      "description": "Scratch tables are kept, as Parquet"},
    "log_statements": {"type": "boolean", "default": false,
      "description": "With their durations, into _weir_statements"}}}}})json";

constexpr const char* dataset_text = R"json({"type": "object", "additionalProperties": false, "properties": {
  "key": {"type": "array", "items": {"type": "string"},
    "description": "Columns; by default the source's key, and [] for none"},
  "query": {"type": "string", "description": "In place of a table"},
  "table": {"type": "string", "description": "Its name in the target"},
  "source": {"description": "The source plugin's dataset options"},
  "target": {"description": "The target plugin's dataset options"},
  "detect": {"description": "reload, or a detector; by default the source's own changes, else reload, or compare where changes are needed"},
  "transform": {"description": "Steps, each a plugin (by default sql) and its options"},
  "columns": {"type": "object", "additionalProperties": false, "default": {}, "description": "Which are read", "properties": {
    "include": {"type": "array", "items": {"type": "string"}, "default": ["%"],
      "description": "Patterns"},
    "exclude": {"type": "array", "items": {"type": "string"}, "default": [], "description": "Patterns"}}},
  "renamed": {"type": "object", "additionalProperties": {"type": "string"}, "default": {},
    "description": "Former names of source columns, each with the new one"},
  "write": {"type": "string", "enum": ["replace", "merge", "append", "none"],
    "description": "By default replace for reloads; for changes merge if there is a key, else append. Naming replace reads it whole"},
  "history": {"default": false, "description": "Keeps every version of a row in <table>__history", "anyOf": [
    {"type": "boolean"},
    {"type": "object", "additionalProperties": false, "properties": {
      "from": {"type": "string", "description": "The column that dates a row"},
      "resolution": {"type": "string", "enum": ["exact", "day"], "default": "exact",
        "description": "With day, only each day's last version is kept"},
      "backdated": {"type": "string", "enum": ["splice", "truncate"], "default": "splice",
        "description": "What a change does to later versions"},
      "ignore": {"type": "array", "items": {"type": "string"}, "default": [],
        "description": "Columns whose change makes no version"}}}]},
  "store_changes": {"type": "boolean", "default": false,
    "description": "Also keeps every change in <table>__ct"},
  "deletes": {"type": "string", "enum": ["hard", "soft", "ignore"], "default": "hard",
    "description": "With soft, _weir_deleted_at is set"},
  "max_deletes": {"type": "string",
    "description": "A count or a share; a snapshot that would remove more fails, unless --force"},
  "count_every": {"type": "string", "format": "duration", "default": "1h",
    "description": "How often a table that follows a log is counted on both sides, and how often a watermark compares all the keys of a large table whose key is not one integer"},
  "on_null": {"type": "string", "enum": ["overwrite", "keep"], "default": "overwrite",
    "description": "With keep, NULL leaves the stored value"},
  "on_bad_row": {"type": "string", "enum": ["fail", "reject"], "default": "fail",
    "description": "With fail nothing of the dataset commits; with reject the row goes to _weir_rejects"},
  "on_schema_change": {"type": "string", "enum": ["evolve", "fail"], "default": "evolve",
    "description": "Whether the table follows the source's columns"},
  "on_emptied": {"type": "string", "enum": ["fail", "continue"], "default": "fail",
    "description": "When someone has emptied a table that only new rows are appended to; continue suits a queue"},
  "priority": {"type": "string", "default": "normal", "enum": ["highest", "higher", "high", "normal", "low", "lower", "lowest"],
    "description": "The order in which datasets start"},
  "loads": {"type": "string", "enum": ["new", "append"],
    "description": "Numbers appends in _weir_load: each run anew, or joining the newest"},
  "indexes": {"default": "auto", "anyOf": [{"type": "boolean"}, {"type": "string", "enum": ["auto", "deferred"]}],
    "description": "On the key: by the target's choice, always, never, or from 'weir maintain' on"},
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
