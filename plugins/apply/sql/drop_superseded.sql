-- A commit that reads old files again repeats the feed's past, so only each key's last change is news.
--
-- Example:
--   changes:  c0  c1  arrival
--             1   a   1
--             1   b   3
-- Result:
--   changes:  c0  c1
--             1   b

DELETE FROM changes
USING (SELECT {key}, max(arrival) AS arrival FROM changes GROUP BY ALL HAVING count(*) > 1) AS last
WHERE {all key: changes.@ = last.@} AND changes.arrival < last.arrival
