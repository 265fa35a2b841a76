-- A reload is one snapshot of everything, so it deletes the stored keys that the feed did not show.
--
-- Example, with end = 4:
--   stored:   c0
--             1
--             2
--   seen:     c0  arrival
--             1   1
-- Result:
--   unseen:   c0
--             2
--   changes:  c0  deleted  arrival
--             2   true     5

-- name: unseen
FROM stored ANTI JOIN {seen} USING ({key})

-- name: add
INSERT INTO changes BY NAME
SELECT {key}, {inheriting: false AS inherits_@, false AS requires_@},
       true AS deleted, 'D' AS op, {end} + 1 AS arrival, false AS rekeyed, true AS inferred
FROM (SELECT {key} FROM stored
      UNION SELECT {key} FROM versions WHERE valid_to IS NULL   -- #if has_history
      EXCEPT SELECT {key} FROM rejected_keys)
ANTI JOIN (FROM {seen} WHERE arrival BETWEEN 0 AND {end}) USING ({key})
