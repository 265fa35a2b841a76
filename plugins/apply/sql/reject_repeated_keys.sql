-- A snapshot has no order, so none of the rows that share a key can win. All of them are rejected.
--
-- Example:
--   changes:   c0  c1  arrival
--              1   a   1
--              2   b   3
--              1   c   5
--   seen:      c0
--              1
--              2
--              1
-- Result:
--   rejected:  c0  c1
--              1   a
--              1   c
--   changes:   c0  c1
--              2   b

-- name: find
INSERT INTO repeated
SELECT {key} FROM {seen} WHERE hash({key}) % {partitions} = {partition} GROUP BY ALL HAVING count(*) > 1

-- name: rejected
-- Of a row that equals the stored one, only the key is left.
SELECT {fed}
FROM (FROM changes UNION ALL BY NAME FROM {seen} WHERE unchanged) SEMI JOIN repeated USING ({key})
ORDER BY arrival

-- name: remove
DELETE FROM changes USING repeated WHERE {all key: changes.@ = repeated.@}
