"""A source table with every type: usual values, extreme ones, empty ones and NULLs."""

SQL = r"""CREATE TABLE t (id INT PRIMARY KEY, flag BOOLEAN, tiny TINYINT, small SMALLINT, big BIGINT, single FLOAT,
        twice DOUBLE, cents DECIMAL(5,2), money DECIMAL(18,4), huge DECIMAL(38,10), "wörds, ""quoted"" " TEXT, doc JSON, uid UUID,
        bytes BLOB, day DATE, clock TIME, local TIMESTAMP, instant TIMESTAMPTZ);
    INSERT INTO t VALUES
        (1, true, 1, 2, 3, 1.5, 0.1, 1.50, 2.25, 3.125, 'plain', '{"a": [1, 2.50]}', '0e984725-c51c-4bf4-9960-e1c80e27aba0',
         '\x00\xFF', '2030-01-31', '23:59:59.000001', '2030-01-31 01:02:03.000004', '2030-01-31 01:02:03+05:45'),
        (2, false, -128, -32768, -9223372036854775808, '-inf', 1.7976931348623157e308, -999.99, -99999999999999.9999,
         '-9999999999999999999999999999.9999999999', E'a "b", c\r\n\\ 🔥' || repeat('é', 5000), E'[\n1]',
         'ffffffff-ffff-ffff-ffff-ffffffffffff', unhex(repeat('ff', 100)), '0001-01-01', '00:00:00', '1969-12-31 23:59:59.999999', '9999-12-31 00:00:00Z'),
        (3, false, 0, 0, 0, 0, 5e-324, 0, 0, 0, '', 'null', '00000000-0000-0000-0000-000000000000', '', '1970-01-01',
         '12:00:00', '1970-01-01', '1970-01-01 00:00:00Z');
    INSERT INTO t (id) VALUES (4)"""


def sql_for(target):
    """MariaDB has no infinity, and no name that ends in a space."""
    return SQL.replace("'-inf'", "-2.5").replace('"" " TEXT', '""" TEXT') if target == "odbc-mariadb" else SQL
