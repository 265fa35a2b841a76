-- Takes the entries in `faults` out of the timeline. A change of key goes with both its halves.
--
-- Example:
--   timeline:  c0  arrival  is_new  rekeyed
--              1   2        true    true
--              2   3        true    true
--              3   5        true    false
--   faults:    arrival  fault
--              3        name
-- Result:
--   rejected:  c0  fault
--              2   name
--   timeline:  c0
--              3

-- name: rejected
SELECT {columns}, coalesce(fault::VARCHAR, '') AS fault
FROM timeline JOIN faults USING (arrival) WHERE is_new ORDER BY arrival

-- name: remove
DELETE FROM timeline
WHERE is_new AND (arrival IN (SELECT arrival FROM faults) OR (rekeyed AND arrival + 1 IN (SELECT arrival FROM faults)))
