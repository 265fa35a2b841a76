-- Works out each key's type 2 history. A point is the key's state from one instant on, and a period is a run of
-- equal points, which is one version. `id` names the row of `states` that has the values.
--
-- Example:
--   timeline:  c0  c1  pos  history_time  deleted
--              1   a   1    08:00         false
--              1   a   2    09:00         false
--              1   b   3    10:00         false
--              1   c   4    10:00         false
--              1   -   5    11:00         true
-- Result:
--   periods:   c0  valid_from  valid_to  id
--              1   08:00       10:00     1
--              1   10:00       11:00     3

-- name: find
-- Stored versions get negative ids, to keep them apart from the timeline's entries.
CREATE OR REPLACE TEMP VIEW states AS
SELECT rowid AS id, {columns} FROM timeline UNION ALL SELECT -1 - rowid, {columns} FROM versions;

-- Time never runs backwards within a key. The versions from before its timeline are final, and their
-- negative `pos` puts them first among the points of one instant.
CREATE OR REPLACE TEMP VIEW all_points AS
SELECT {key: p.@}, id,
       p.since,                              -- #if dated
       greatest(p.since, start) AS since,    -- #if not dated
       deleted, pos, is_new, false AS final
FROM (SELECT {key}, rowid AS id, deleted, pos, is_new,
             {version_start: max(history_time) OVER (PARTITION BY {key} ORDER BY pos)} AS since
      FROM timeline) AS p
LEFT JOIN starts USING ({key})
UNION ALL
SELECT {key: p.@}, -1 - p.rowid, valid_from, false, -1, false, true
FROM versions AS p JOIN starts USING ({key}) WHERE valid_from < start
UNION ALL
SELECT {key: p.@}, NULL, valid_to, true, -2, false, true
FROM versions AS p JOIN starts USING ({key}) WHERE valid_to < start AND valid_to IS DISTINCT FROM next_from;

-- Of the points at one instant, the last survives.
CREATE OR REPLACE TEMP TABLE points AS
SELECT *, lag(id) OVER of_key AS before_id, lag(deleted, 1, true) OVER of_key AS before_deleted
FROM (SELECT *, lag(since) OVER in_order = since AS overrules FROM all_points
      WINDOW in_order AS (PARTITION BY {key} ORDER BY since, pos)
      QUALIFY lead(since) OVER in_order IS DISTINCT FROM since)
WINDOW of_key AS (PARTITION BY {key} ORDER BY since);

-- A period has the values of its last point.
CREATE OR REPLACE TEMP TABLE periods AS
WITH edges AS (
  SELECT {key}, since, id, before_id, deleted, deleted <> before_deleted AS begins
  FROM points WHERE deleted OR before_deleted
  UNION ALL
  SELECT {key: p.@}, since, p.id, before_id, false,
         p.final OR {any versioned: @differs(now, before)}
-- #if dropped
         -- A version that a column made stays after the column is dropped.
         OR (NOT p.is_new AND {any dropped: @differs(now, before)}
             AND EXISTS (FROM versions AS s WHERE {all key: s.@ = p.@} AND s.valid_from = p.since))
-- #end
  FROM points AS p JOIN states AS now ON now.id = p.id JOIN states AS before ON before.id = before_id
  WHERE NOT deleted AND NOT before_deleted
)
SELECT {key}, since AS valid_from, lead(since) OVER of_key AS valid_to,
       coalesce(lead(before_id) OVER of_key, last_id) AS id, deleted
FROM (SELECT *, arg_max(id, since) OVER (PARTITION BY {key}) AS last_id FROM edges)
WHERE begins
WINDOW of_key AS (PARTITION BY {key} ORDER BY since)
QUALIFY NOT deleted;

-- name: take_overruled_values
-- A point that a later one at the same instant overrules still gives its values to the version that it equals,
-- as it would have done had a commit come between the two.
UPDATE periods SET id = latest.id
FROM (SELECT p.rowid AS period, arg_max(o.id, o.pos) AS id
      FROM periods AS p
      JOIN points AS last ON {all key: p.@ = last.@} AND last.since = p.valid_to AND last.overrules
      JOIN all_points AS o ON {all key: p.@ = o.@} AND o.since = p.valid_to AND o.pos < last.pos AND NOT o.deleted
      JOIN states AS now ON now.id = o.id
      JOIN states AS before ON before.id = p.id
      WHERE NOT {any versioned: @differs(now, before)}
      GROUP BY ALL) AS latest
WHERE periods.rowid = latest.period
