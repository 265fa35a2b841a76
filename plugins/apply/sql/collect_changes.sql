-- Makes `changes` of the spooled feed. Beside the data columns c0, c1... it has:
--
--   arrival         the order in which it came: twice the row's number in the spool, plus one
--   op, seq, time   the operation, sequence and effective time that the feed gave, or NULL
--   deleted         it is a delete
--   rekeyed         it is half of a change of key, which is a delete just before an insert
--   inferred        Weir made it, and not the feed
--   inherits_c1     c1 takes its value from the row before
--   requires_c1     and it is an error if there is no such row
--
-- Example, with has_old_keys:
--   feed:     c0  old_c0  c1  op  number
--             1   1       a   I   0
--             3   2       b   U   1
-- Result:
--   changes:  c0  c1  op  arrival  deleted  rekeyed
--             1   a   I   1        false    false
--             2   -   D   2        true     true
--             3   b   I   3        false    true

CREATE OR REPLACE TEMP TABLE changes AS
WITH fed AS NOT MATERIALIZED (
  SELECT *, op IS NOT DISTINCT FROM 'D' AS deleted, NOT deleted AND {any key: old_@ <> @} AS rekeyed
  FROM {feed}
)
SELECT {key: CASE WHEN deleted THEN old_@ ELSE @ END AS @}, {values},
       {inheriting: NOT deleted AND inherits_@ AS inherits_@, NOT deleted AND requires_@ AS requires_@},
       deleted, CASE WHEN rekeyed THEN 'I' ELSE op END AS op, 2 * number + 1 AS arrival,
       seq, time, rekeyed, false AS inferred
FROM fed
-- #if has_old_keys
UNION ALL
SELECT {key: old_@}, {values: NULL}, {inheriting: false, false}, true, 'D', 2 * number, seq, time, true, false
FROM fed
WHERE rekeyed
-- #end
