-- Dates order a key's rows, but the feed's own order says whether the key exists. So a delete ends all that came
-- before it, and a row that follows a delete brings the key back, at the time of its change if its date is too
-- early. A row that was moved like that, or by a reload, still gives way to any row with a later date.
--
-- Example, with row_date = time:
--   timeline:  c0  c1  arrival  time   changed_at  deleted  is_new
--              1   a   1        08:00  -           false    false
--              1   -   2        10:00  -           true     false
--              1   c   1        08:00  12:00       false    true
--              1   b   3        07:00  12:00       false    true
-- Result:
--   timeline:  c1  pos  time
--              b   1    07:00
--              a   2    08:00
--              -   3    10:00
--              c   4    12:00

UPDATE timeline
SET time = moved.time, history_time = moved.time, pos = moved.pos, time_given = time_given OR moved.time > timeline.time
FROM (
  WITH fed AS (
    SELECT {key}, rowid AS id, deleted, is_new, time, least({row_date}, time) AS own_date, row_number() OVER in_feed AS n,
           lag(deleted) OVER in_feed AS follows_delete, follows_delete OR (NOT is_new AND own_date < time) AS restarts,
           -- A second delete has no time of its own to add.
           CASE WHEN follows_delete AND deleted AND NOT time_given THEN NULL
                WHEN follows_delete AND time < max(time) OVER in_feed THEN greatest(time, changed_at)
                ELSE time END AS earliest
    FROM timeline SEMI JOIN (FROM timeline WHERE deleted OR {row_date} < time) USING ({key})
    WINDOW in_feed AS (PARTITION BY {key} ORDER BY seq NULLS FIRST, is_new, arrival)
  ), timed AS (
    SELECT {key}, id, n,
           CASE WHEN NOT deleted AND own_date < max(own_date) OVER (PARTITION BY {key}, life ORDER BY n) THEN time
                -- A stored entry moves only for a change that has come late.
                WHEN bool_or(is_new) OVER so_far THEN max(earliest) OVER so_far ELSE time END AS time
    FROM (SELECT *, count(*) FILTER (restarts) OVER (PARTITION BY {key} ORDER BY n) AS life FROM fed)
    WINDOW so_far AS (PARTITION BY {key} ORDER BY n)
  )
  SELECT id, time, row_number() OVER (PARTITION BY {key} ORDER BY time, n) AS pos FROM timed
) AS moved
WHERE timeline.rowid = moved.id
