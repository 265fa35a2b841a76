-- A first load of distinct keys needs no timeline, however large it is. Each row is an open version.
--
-- Example:
--   changes:  c0  c1
--             1   a
-- Result:
--   repeats:  c0
--   appends:  c0  c1  valid_from  valid_to
--             1   a   12:00       -

-- name: repeats
SELECT {key} FROM changes
WHERE {partitions} = 1 OR hash({key}) % {partitions} = {partition}
GROUP BY ALL HAVING count(*) > 1

-- name: appends
SELECT {columns}, NULL AS deleted_at, {version_start: {now}} AS valid_from, NULL AS valid_to FROM changes
