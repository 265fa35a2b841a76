-- Under `backdated: truncate`, a new row drops all that is stored of its key from its own date on.
--
-- Example:
--   timeline:  c0  c1  time   is_new
--              1   a   08:00  false
--              1   b   09:00  true
--              1   c   10:00  false
-- Result:
--   timeline:  c1
--              a
--              b

-- The entries that values were taken from may go, so those values become the rows' own.
UPDATE timeline SET {inheriting: inherits_@ = false};   -- #if inheriting
DELETE FROM timeline AS e
USING (SELECT {key}, min(time) AS earliest FROM timeline WHERE is_new GROUP BY ALL) AS brought
WHERE {all key: e.@ = brought.@} AND NOT e.is_new AND e.time >= earliest
