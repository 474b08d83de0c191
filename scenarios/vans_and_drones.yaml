# Same-day parcels by van or by drone, on the generated Manhattan grid.
# The problem of Chen, Ulmer and Thomas (2022), on much slower streets.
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
  per_day: 500
  start: "8:00"
  end: "15:00"
  window_s: 14400
fleet:
  size: 3
  shifts: ["8:00-16:00"]
drones:
  size: 10
  shifts: ["8:00-20:00"]
  speed_kmh: 40
  charge_s: 1200
service:
  stop_s: 180
  load_s: 180
  reassign: false
  early_returns: false  # a van finishes its trip before it loads again
costs:
  driving_per_min: 0.01  # only breaks ties: the aim is orders served
  rejection: 100
