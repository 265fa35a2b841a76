-- Finds a stored row that a table's new key does not tell apart. Versions may share a key if they do not overlap.
--
-- Example, with are_versions:
--   all_versions:  c0  valid_from  valid_to
--                  1   07:00       08:00
--                  1   08:00       -
--                  2   07:00       -
--                  2   08:00       09:00
-- Result:
--   misfit:        is_null  shown
--                  false    2

-- name: misfit
SELECT {any key: @ IS NULL} AS is_null, concat_ws(', ', {key}) AS shown
FROM all_versions WHERE hash({key}) % {partitions} = {partition}
QUALIFY is_null OR
  lag(coalesce(valid_to, 'infinity')) OVER (PARTITION BY {key} ORDER BY valid_from) > valid_from  -- #if are_versions
  count(*) OVER (PARTITION BY {key}) > 1  -- #if not are_versions
ORDER BY ALL LIMIT 1
