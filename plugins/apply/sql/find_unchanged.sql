-- A detector has left out the rows that the table has, and has listed the stored rows that it did not see. This
-- finds those of the former whose keys matter: a change repeats the key, or another stored row has it too.
--
-- Example:
--   changes:         c0
--                    1
--                    2
--   unseen_keys:     c0
--                    2
--                    3
--   stored_keys:     c0
--                    1
--                    2
--                    3
-- Result:
--   unchanged_keys:  c0
--                    1

-- name: keys
SELECT {key} FROM changes UNION SELECT {key} FROM unseen_keys WHERE {all key: @ IS NOT NULL}

-- name: find
CREATE OR REPLACE TEMP TABLE unchanged_keys AS
SELECT {key}
FROM (SELECT {key}, 1 AS n FROM stored_keys SEMI JOIN {keys} USING ({key})
      WHERE deleted_at IS NULL   -- #if marks_deletes
      UNION ALL SELECT {key}, -1 FROM unseen_keys)
GROUP BY ALL HAVING sum(n) > 0

-- name: stored_twice
SELECT {key: @::VARCHAR}
FROM (SELECT {key} FROM stored_keys
      WHERE ({partitions} = 1 OR hash({key}) % {partitions} = {partition})
        AND deleted_at IS NULL   -- #if marks_deletes
      GROUP BY ALL HAVING count(*) > 1)
SEMI JOIN {seen} USING ({key})
LIMIT 1
