-- The keys whose new rows are all dated before the stored one. Their table may now differ from its source.
--
-- Example, with row_date = time:
--   timeline:  c0  pos  time   is_new
--              1   1    07:00  true
--              1   2    08:00  false
--              2   1    07:00  true
-- Result:
--   keys:      c0
--              1

-- name: keys
SELECT {key} FROM timeline ANTI JOIN (FROM {seen} WHERE unchanged) USING ({key})
GROUP BY ALL HAVING max({row_date}) FILTER (is_new) < arg_max_null({row_date}, pos)
