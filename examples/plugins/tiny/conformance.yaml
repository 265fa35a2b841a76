# Each check runs in an empty folder, where relative paths start.
target:
  options: {path: out.json}
