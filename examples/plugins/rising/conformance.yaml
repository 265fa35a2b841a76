# The checks make rows of id, name, amount and updated_at, unless `columns` names others.
detector:
  options: {column: updated_at}
