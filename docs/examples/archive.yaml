# Kept runs go to Phoenix, and every span to files. See docs/archive.md.
exporters:
  - name: phoenix
    endpoint: http://localhost:6006/v1/traces
    resource_attributes: {openinference.project.name: tailwise}
  - name: archive
    send: all
    path: /var/lib/tailwise-archive
    rotate_after: 15m
