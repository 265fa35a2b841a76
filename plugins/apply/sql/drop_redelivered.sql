-- A change that is delivered again says nothing new, though it comes at a later run's time.
--
-- Example, with has_history:
--   timeline:  c0  c1  pos  seq  given_seq  time   time_given  is_new
--              1   a   1    s1   -          08:00  true        false
--              1   a   2    s1   s1         12:00  false       true
--              1   b   3    s2   s2         12:00  false       true
-- Result:
--   timeline:  pos
--              1
--              3

DELETE FROM timeline AS e USING timeline AS before
WHERE {all key: e.@ = before.@} AND before.pos = e.pos - 1 AND e.is_new AND NOT e.rekeyed
  AND e.deleted = before.deleted AND e.seq IS NOT DISTINCT FROM before.seq
  AND (e.time = before.time OR (NOT e.time_given AND e.given_seq IS NOT NULL))
  AND (e.deleted OR (
        -- Without history only the last entry's values are known, and a reload forgets what was delivered.
        (before.is_new OR ({has_history} AND NOT {reload})) AND NOT before.blank
        AND NOT {any live_not_inheriting: @differs(e, before)}
        AND {all live_inheriting: e.inherits_@ = before.inherits_@ AND (e.inherits_@ OR NOT @differs(e, before))}))
