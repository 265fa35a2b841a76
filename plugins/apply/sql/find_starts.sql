-- For each key, the time at which its timeline starts. The stored versions before that stay as they are.
--
-- Example:
--   timeline:  c0  time   anchor  is_new
--              1   08:00  true    false
--              1   07:00  false   true
-- Result:
--   starts:    c0  start
--              1   08:00

CREATE OR REPLACE TEMP TABLE starts AS
-- In the order of sequences the anchors come first. In that of dates, a backdated entry may precede them.
SELECT {key}, min(time) AS start FROM timeline WHERE anchor GROUP BY ALL                        -- #if not dated
SELECT {key}, {version_start: min(time)} AS start FROM timeline WHERE NOT is_new GROUP BY ALL   -- #if dated
