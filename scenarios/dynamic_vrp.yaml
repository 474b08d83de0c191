# Two vehicles visit about 22 of 48 regular customers a day, with soft time windows.
# The setting of Joe and Lau (ICAPS 2020), on the generated Manhattan grid.
kind: delivery
network:
  grid:
    polygons: data/manhattan_zones.geojson
    bearing_deg: 29
    parks: [43]  # Central Park
  # Median speeds of yellow cabs on 2015-12-01, for hours 0 to 23.
  speed_kmh: [21.8, 23.0, 23.5, 23.5, 24.0, 24.2, 20.7, 15.8, 12.3, 11.3, 10.7, 10.4,
              10.1, 10.2, 9.8, 9.8, 10.4, 11.0, 10.9, 12.5, 14.5, 16.6, 18.5, 19.9]
depots:
  - {lon: -73.9950, lat: 40.7530}
demand:
  per_day: 22
  customers: 48  # each has its own place and window, and orders at most once a day
  radius_m: 7000
  visit_share: 1
  dod: 0.7
  start: "8:00"
  end: "16:00"  # the last window opens
  window_s: 5400
  notice_s: 7200  # an order is placed up to this long before its window opens
fleet:
  size: 2
  shifts: ["8:00-24:00"]
service:
  windows: soft
  stop_s: 1200
  reassign: false  # an order stays with the vehicle that it is given to
costs:
  driving_per_min: 1
  waiting_per_min: 1
  late_per_min: 5
  rejection: 10000
