package pace

import "time"

// BootTimeout is how long a boot that a fault has stalled lasts before Talos
// gives it up. The real one is 70 minutes.
const BootTimeout = 10 * time.Second
