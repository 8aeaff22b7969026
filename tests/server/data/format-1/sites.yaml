sites:
  shop:
    day_starts: 04:00
    doors: {front: [door], back: [door]}
  retired:
    doors: {front: [door]}
    retired: [back]
