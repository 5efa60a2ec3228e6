# A 24-inch screen with the camera centred just above it, in the camera's frame.
screens:
  - name: menu
    diagonal_in: 24
    pixels: [1920, 1080]
    centre_mm: [0, 165, 0]
    grid: [3, 3]
