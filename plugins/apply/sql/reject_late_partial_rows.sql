-- A partial row that comes after a later change of its key was committed has no row to take its values from.
--
-- Example, with inheriting:
--   timeline:  c0  pos  arrival  is_new  inherits_c1
--              1   1    1        true    true
--              1   2    0        false   false
--              2   1    3        true    true
-- Result:
--   faults:    arrival  fault
--              1        name

-- name: faults
SELECT arrival, coalesce({inheriting: CASE WHEN inherits_@ THEN @name END}) AS fault
FROM timeline
WHERE is_new AND {any fed_inheriting: inherits_@}
  AND arrival // 2 IN (
    SELECT arrival // 2 FROM timeline AS e
    SEMI JOIN timeline AS later ON {all key: e.@ = later.@} AND NOT later.is_new AND later.pos > e.pos
    WHERE e.is_new)
