-- History records what a reload changes at the run's time. A row that is dated by a column keeps its own date,
-- unless that would put it before a stored version.
--
-- Example, with dated:
--   timeline:  c0  c1  pos  time   history_time  is_new  anchor
--              1   a   1    07:00  07:00         true    false
--              1   b   2    08:00  08:00         false   true
-- Result:
--   timeline:  c1  pos  history_time
--              b   2    08:00
--              a   3    12:00

-- #if not dated
UPDATE timeline SET history_time = {now} WHERE is_new
-- #else
-- A version that has not begun yet gives way altogether.
DELETE FROM timeline AS e USING timeline AS new
WHERE {all key: e.@ = new.@} AND e.anchor AND e.time > {now} AND new.is_new AND new.pos < e.pos;
-- A delete that follows such a row moves with it, and must still follow it at the same instant.
UPDATE timeline AS e
SET pos = e.pos + last.pos,
    time = greatest({now}, last.time, e.time),
    history_time = greatest({now}, last.time, e.time),
    seq = CASE WHEN e.deleted THEN last.seq ELSE e.seq END
FROM (SELECT {key}, max(pos) FILTER (anchor) AS pos, max(time) FILTER (anchor) AS time, max(seq) AS seq,
             min(pos) FILTER (is_new) AS first_new
      FROM timeline GROUP BY ALL) AS last
WHERE {all key: e.@ = last.@} AND e.is_new AND first_new < last.pos
-- #end
