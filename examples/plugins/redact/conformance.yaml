# The checks make rows of id, name, amount and updated_at, unless `columns` names others.
transform:
  options: {columns: name, keep: 2}
