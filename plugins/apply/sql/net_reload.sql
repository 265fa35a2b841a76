-- In a reload only the outcome counts, and the feed alone decides it. So `changes` is replaced by each key's
-- last entry, and under soft deletes by the row before a last delete too.
--
-- Example:
--   changes:        c0
--                   1
--                   2
--   timeline:       c0  c1  pos
--                   1   a   1
--                   1   b   2
-- Result:
--   changes:        c0  c1  inferred
--                   1   b   true
--   rejected_keys:  c0
--                   2

CREATE OR REPLACE TEMP TABLE rejected_keys AS
SELECT {key} FROM changes WHERE NOT deleted EXCEPT SELECT {key} FROM timeline;

CREATE OR REPLACE TEMP TABLE changes AS
-- A NULL keeps the stored value, unless the feed shows that the row was deleted in between.
SELECT {columns}, {repair} AND {keeps_on_null} AND NOT bool_or(deleted) OVER (PARTITION BY {key} ORDER BY pos) AS keeps,
       {inheriting: keeps AND @ IS NULL AS inherits_@, false AS requires_@},
       deleted, op, arrival, seq, CASE WHEN time_given THEN time END AS time, false AS rekeyed, true AS inferred
FROM timeline
QUALIFY pos >= coalesce(max(pos) FILTER (NOT (deleted AND {soft_deletes})) OVER (PARTITION BY {key}), 0)
