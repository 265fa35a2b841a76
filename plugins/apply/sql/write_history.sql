-- Compares the periods with the stored versions, and writes what differs.
--
-- Example:
--   versions:  c0  c1  valid_from  valid_to
--              1   a   08:00       -
--   states:    id  c0  c1
--              0   1   a
--              1   1   b
--   periods:   id  c0  valid_from  valid_to
--              0   1   08:00       10:00
--              1   1   10:00       -
-- Result:
--   deletes:   c0
--   appends:   c1  valid_from  valid_to
--              b   10:00       -
--   upserts:   c1  valid_from  valid_to
--              a   08:00       10:00

-- name: deletes
FROM versions ANTI JOIN periods USING ({key}, valid_from)

-- name: appends
SELECT {columns: state.@}, p.valid_from, p.valid_to
FROM periods AS p
JOIN states AS state ON state.id = p.id
ANTI JOIN versions AS s ON {all key: p.@ = s.@} AND p.valid_from = s.valid_from

-- name: upserts
-- A version that is only being closed keeps the values of its dropped columns.
SELECT {any live: @differs(state, s)} AS rewritten, {key: state.@}, {live: state.@},
       {dropped: CASE WHEN rewritten THEN state.@ ELSE s.@ END AS @}, p.valid_from, p.valid_to
FROM periods AS p
JOIN states AS state ON state.id = p.id
JOIN versions AS s ON {all key: p.@ = s.@} AND p.valid_from = s.valid_from
WHERE p.valid_to IS DISTINCT FROM s.valid_to OR rewritten
