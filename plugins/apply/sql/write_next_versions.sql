-- The usual case of history needs no timeline: a key has one change, which comes after all its stored
-- versions. This writes those changes, and leaves the others in `changes`.
--
-- Example:
--   all_versions:     c0  c1  valid_from  valid_to
--                     1   a   08:00       -
--                     2   b   11:00       -
--   changes:          c0  c1  time
--                     1   x   10:00
--                     2   y   10:00
-- Result:
--   upserts:          c0  c1
--                     1   x
--   new_versions:     c0  c1  valid_from  valid_to
--                     1   x   10:00       -
--   closed_versions:  c0  c1  valid_from  valid_to
--                     1   a   08:00       10:00
--   changes:          c0  c1
--                     2   y

-- name: compare
-- `change` and `version` are the rowids of the change and of its key's open version, if there is one.
CREATE OR REPLACE TEMP TABLE pairs AS
WITH single AS (
  SELECT {key}, max(rowid) AS change, {version_start: coalesce(max(time), {now})} AS since
  FROM changes GROUP BY ALL HAVING count(*) = 1
), latest AS (
  SELECT {key}, max(coalesce(valid_to, valid_from)) AS until, max(s.rowid) FILTER (valid_to IS NULL) AS version
  FROM all_versions AS s SEMI JOIN changes USING ({key}) GROUP BY ALL
)
SELECT change, version, since FROM single LEFT JOIN latest USING ({key}) WHERE until IS NULL OR since > until;

CREATE OR REPLACE TEMP TABLE compared AS
SELECT pairs.*, deleted, s.valid_from,
       NOT deleted AND (version IS NULL OR {any versioned: @differs(c, s)}) AS begins,
       NOT deleted AND (version IS NULL OR {any values: @differs(c, s)}) AS changed
FROM pairs JOIN changes AS c ON c.rowid = change LEFT JOIN all_versions AS s ON s.rowid = version;

-- name: deletes
SELECT {key} FROM changes AS c JOIN compared ON c.rowid = change WHERE c.deleted AND version IS NOT NULL

-- name: upserts
SELECT {columns} FROM changes AS c JOIN compared ON c.rowid = change WHERE changed

-- name: new_versions
SELECT {columns}, since AS valid_from, NULL AS valid_to
FROM changes AS c JOIN compared ON c.rowid = change WHERE begins

-- name: rewritten_versions
-- Only columns that make no version have changed.
SELECT {columns}, valid_from, NULL AS valid_to
FROM changes AS c JOIN compared ON c.rowid = change WHERE changed AND NOT begins

-- name: closed_versions
SELECT {columns}, s.valid_from, since AS valid_to
FROM all_versions AS s JOIN compared ON s.rowid = version WHERE deleted OR begins

-- name: remove
CREATE OR REPLACE TEMP TABLE changes AS FROM changes WHERE rowid NOT IN (SELECT change FROM compared)
