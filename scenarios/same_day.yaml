# Same-day parcels by van from a Midtown depot, on the generated Manhattan grid.
# A van serves as many orders as it can; each is accepted or refused the moment it is placed.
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
  per_day: 400
  radius_m: 5000
  dod: 0.7  # the share of orders revealed during the day; the rest are known at the start
  start: "8:00"
  end: "16:00"  # the last order
  window_s: 7200  # delivery within two hours
fleet:
  size: 8
  capacity: 20
  shifts: ["8:00-18:30"]
service:
  windows: hard
  stop_s: 180
  load_s: 300
costs:
  driving_per_min: 1
  rejection: 200
