# A mid-size car, with round figures. The origin is on the centre line, level with the driver's
# eyes and 700 mm ahead of them; x is to the driver's left, y down, z towards the rear.
drive: left
eye_mm: [370, 0, 700]

# The first camera, on the steering column. Leave this out if the rig has a vehicle frame.
rig:
  position_mm: [370, 230, 100]
  looks_at_mm: [370, 30, 700]

screens:
  - name: centre display
    diagonal_in: 12
    pixels: [1920, 720]
    centre_mm: [-20, 250, 20]
    tilt_deg: 15

zones:
  - name: windscreen
    polygon_mm: [[600, -170, 300], [-600, -170, 300], [-740, 170, -350], [740, 170, -350]]
  - name: rear-view mirror
    kind: mirror
    box_mm: [[125, -130, 180], [-125, -60, 200]]
  - name: driver's window
    kind: window
    polygon_mm: [[660, -150, 350], [660, -150, 950], [780, 190, 950], [780, 190, -150]]
  - name: passenger's window
    kind: window
    polygon_mm: [[-660, -150, 350], [-660, -150, 950], [-780, 190, 950], [-780, 190, -150]]
  - name: roof
    polygon_mm: [[620, -175, 300], [-620, -175, 300], [-620, -230, 1500], [620, -230, 1500]]
  - name: instruments
    polygon_mm: [[530, 190, -20], [210, 190, -20], [210, 320, 10], [530, 320, 10]]
  - name: centre console
    kind: low
    box_mm: [[110, 480, 60], [-130, 640, 330]]
  - name: glove box
    kind: low
    polygon_mm: [[-200, 470, 20], [-520, 470, 20], [-520, 660, -40], [-200, 660, -40]]
  - name: lap
    kind: low
    box_mm: [[560, 440, 100], [180, 560, 420]]
