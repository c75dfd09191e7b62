"""From a request for a change to a checked proposal. Nothing here applies one."""
