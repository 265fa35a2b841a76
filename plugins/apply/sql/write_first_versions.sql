-- A first load of whole rows with distinct keys, and with no sequences or times, needs no timeline, however large
-- it is. Each row is an open version.
--
-- Example:
--   changes:  c0  c1
--             1   a
-- Result:
--   repeats:  c0
--   appends:  c0  c1  valid_from  valid_to
--             1   a   12:00       -

-- name: others
FROM changes WHERE deleted OR seq IS NOT NULL OR time IS NOT NULL OR {any inheriting: inherits_@} LIMIT 1

-- name: repeats
SELECT {key} FROM changes
WHERE {partitions} = 1 OR hash({key}) % {partitions} = {partition}
GROUP BY ALL HAVING count(*) > 1

-- name: appends
SELECT {columns}, NULL AS deleted_at, NULL AS valid_to,
       -- Nothing says since when the rows that come before a feed's first change have been there.
       {version_start: to_timestamp(0)} AS valid_from   -- #if has_times
       {version_start: {now}} AS valid_from             -- #if not has_times
FROM changes
