-- Compares the end of each key's timeline with its stored row, and writes what differs.
--
-- Example, with soft_deletes, marks_deletes:
--   stored:    c0  c1
--              1   a
--              2   b
--   timeline:  c0  c1  pos  is_new  anchor  deleted  time
--              1   a   1    false   true    false    -
--              1   a   2    true    false   false    10:00
--              2   b   1    false   true    false    -
--              2   -   2    true    false   true     10:00
--              3   c   1    true    false   false    10:00
-- Result:
--   upserts:   c0  c1  deleted_at
--              2   b   10:00
--              3   c   -
--   counts:    inserted  updated  deleted
--              1         0        1

-- name: compare
-- For each key: whether it ends deleted, its last row, and under soft deletes the first delete after that row.
CREATE OR REPLACE TEMP TABLE ends AS
WITH last AS (
  SELECT {key}, arg_max(deleted, pos) AS deleted, arg_max(rowid, pos) FILTER (NOT deleted) AS row_id,
         coalesce(max(pos) FILTER (NOT deleted), 0) AS row_pos,
         coalesce(max(pos) FILTER (NOT deleted AND NOT is_new), 0) AS stored_pos,
         bool_and(is_new AND deleted) AS only_new_deletes
  FROM timeline GROUP BY ALL
)
-- #if soft_deletes
SELECT last.*, arg_min(d.time, d.pos) FILTER (d.pos > row_pos) AS deleted_at,
       min(d.pos) FILTER (d.pos > row_pos) = min(d.pos) FILTER (NOT d.is_new) AS is_the_stored_delete
FROM last LEFT JOIN timeline AS d ON {all key: last.@ = d.@} AND d.deleted AND d.pos > stored_pos
GROUP BY ALL;
-- #else
FROM last;
-- #end

CREATE OR REPLACE TEMP TABLE outcome AS
SELECT {all key: s.@ IS NOT NULL} AS was_there, was_there AND s.deleted_at IS NULL AS was_live,
       NOT ends.deleted AS is_live,
       -- A row that is only being marked as deleted keeps what the table has. History may know nothing of a row
       -- that is marked already, if it came and went in one instant.
       e.rowid IS NOT NULL AND NOT e.blank AND NOT (ends.deleted AND e.anchor) AS has_row,
       has_row AND (NOT was_there OR {any live: @differs(e, s)}
                    OR {any dropped: @differs(e, s)}   -- #if clears_dropped
                   ) AS changed,
       {key: ends.@},
       {values: CASE WHEN changed THEN e.@ ELSE s.@ END AS @},   -- #if marks_deletes
       {values: e.@},                                            -- #if not marks_deletes
-- #if soft_deletes
       -- Only a reload with --force removes a marked row that the feed did not bring.
       is_live OR has_row OR (was_there AND (NOT {reload} OR {repair})) AS stays,
       -- A row that is deleted again keeps the time of its first delete.
       CASE WHEN is_the_stored_delete OR only_new_deletes THEN coalesce(s.deleted_at, ends.deleted_at)
            ELSE ends.deleted_at END AS mark
-- #else
       is_live AS stays, NULL::TIMESTAMPTZ AS mark
-- #end
FROM ends
LEFT JOIN timeline AS e ON e.rowid = row_id
LEFT JOIN stored AS s ON {all key: ends.@ = s.@}
WHERE CASE WHEN stays THEN changed OR (was_there AND mark IS DISTINCT FROM s.deleted_at) ELSE was_there END;

-- name: counts
SELECT count(*) FILTER (is_live AND NOT was_live) AS inserted, count(*) FILTER (is_live AND was_live) AS updated,
       count(*) FILTER (was_live AND NOT is_live) AS deleted
FROM outcome

-- name: deletes
FROM outcome WHERE NOT stays

-- name: upserts
SELECT *, mark AS deleted_at FROM outcome WHERE stays
