# Options go here, and commands that set up, change and read back the system behind the plugin.
source:
  options: {}
