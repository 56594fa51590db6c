# Your session bus, for notifications and events. Whoever has it can start programs on the host.
commands: [notify-send]
mounts:
  - {from: $XDG_RUNTIME_DIR/bus, to: /run/host/bus}
env: {DBUS_SESSION_BUS_ADDRESS: "unix:path=/run/host/bus"}
command_env: [DBUS_SESSION_BUS_ADDRESS]
