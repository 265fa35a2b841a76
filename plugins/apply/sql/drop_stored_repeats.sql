-- Someone may have added rows to a table whose key has no index. All the stored rows of a key that is there more
-- than once are deleted, so that the key's new row is inserted. A row without a key cannot even be deleted.
--
-- Example, with table = all_stored:
--   all_stored:      c0  c1
--                    1   a
--                    1   a
--                    2   b
--   changes:         c0  c1
--                    1   a
--                    2   b
-- Result:
--   keyless:         c0
--   stored_repeats:  c0  copies
--                    1   2
--   all_stored:      c0
--                    2

-- name: keyless
FROM {table} WHERE {any key: @ IS NULL}

-- name: start
CREATE OR REPLACE TEMP TABLE stored_repeats AS SELECT {key}, 0::BIGINT AS copies FROM all_stored LIMIT 0

-- name: find
INSERT INTO stored_repeats
FROM (SELECT {key}, count(*) FROM all_stored WHERE {partitions} = 1 OR hash({key}) % {partitions} = {partition}
      GROUP BY ALL HAVING count(*) > 1)
SEMI JOIN (FROM changes WHERE NOT deleted) USING ({key})

-- name: deletes
FROM stored_repeats

-- name: forget
DELETE FROM all_stored USING stored_repeats AS r WHERE {all key: all_stored.@ = r.@}
