%YAML 1.1
---
"Virtual0":
  supported_formats:
    - width: 640
      height: 480
      frame_rates: [30]
  test_pattern: "bars"
  location: "Back"
  model: "Virtual camera"
