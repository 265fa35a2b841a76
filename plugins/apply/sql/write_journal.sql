-- The journal keeps the entries that decide how a late change is taken. With history those are all of them.
-- Without, they are each key's entries from its last complete row on, or from a delete that ends the row.
--
-- Example:
--   journal:   c0  pos  seq  time
--              1   1    s1   08:00
--   timeline:  c0  pos  seq  time
--              1   1    s1   08:00
--              1   2    s2   09:00
--              2   1    -    09:00
-- Result:
--   deletes:   c0
--   upserts:   c0  pos  seq  time
--              1   1    s2   09:00

-- name: compare
CREATE OR REPLACE TEMP TABLE new_journal AS
WITH deciding AS (
  SELECT *, {any inheriting: inherits_@} AS is_partial FROM timeline
-- #if not has_history
  QUALIFY pos >= coalesce(max(pos) FILTER (CASE WHEN deleted THEN NOT {soft_deletes} ELSE NOT is_partial END)
                          OVER (PARTITION BY {key}), 0)
-- #end
)
SELECT {columns}, history_time AS time,   -- #if has_history
SELECT {key}, time,                       -- #if not has_history
       row_number() OVER (of_key ORDER BY pos) AS pos, seq, deleted, anchor,
       CASE WHEN is_partial THEN to_json(list_filter([{inheriting: CASE WHEN inherits_@ THEN @name END}],
                                                     lambda name: name IS NOT NULL))::VARCHAR END AS inherits
FROM deciding
WINDOW of_key AS (PARTITION BY {key})
-- A key is left out while its tables say all there is to know, so that a first load is not stored twice.
QUALIFY count(seq) OVER of_key > 0
-- #if has_history, not reload
     OR (({has_times} OR {dated}) AND bool_or(NOT anchor) OVER of_key
         AND (count(*) OVER of_key > 1 OR deleted OR {by_day} OR is_partial))
-- #end

-- name: deletes
FROM journal ANTI JOIN new_journal USING ({key}, pos)

-- name: upserts
SELECT new.*
FROM new_journal AS new LEFT JOIN journal AS old ON {all key: new.@ = old.@} AND new.pos = old.pos
WHERE old.pos IS NULL OR new.seq IS DISTINCT FROM old.seq OR new.time IS DISTINCT FROM old.time
   OR new.deleted IS DISTINCT FROM old.deleted OR new.anchor IS DISTINCT FROM old.anchor
   OR new.inherits IS DISTINCT FROM old.inherits
   OR {any values: @differs(new, old)}   -- #if has_history
